/* One thread under ptrace. A tracee belongs to the recorder's thread that seized it.
 *
 * A signal's stop is looked at and never collected, and nothing here plants a trap, so if the
 * recorder dies the kernel lets the thread go on with whatever signal it was about to take. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ptrace.h>

#include "arch/thread.h"
#include "base/duration.h"
#include "instrument/patch/sleep_time.h"
#include "os/procfs.h"

#define EXEC_PATIENCE_NS (10 * SECOND_NS)

/* Other tracers know by this name that a thread will soon be released. */
#define SAMPLER_THREAD_NAME "tickscope-look"

/* The kernel's own results for an interrupted system call, which programs never see. */
enum {
    RESTART_IF_ASKED = 512,
    RESTART_ALWAYS = 513,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_WITH_TIME_LEFT = 516
};

typedef enum Stop {
    STOP_NONE, /* running, or the wait gave up */
    STOP_GONE,
    STOP_INTERRUPT,
    STOP_GROUP, /* by job control */
    STOP_SIGNAL,
    STOP_SYSCALL,
    STOP_EXEC,
    STOP_BIRTH /* it has made a thread or a process */
} Stop;

typedef struct Tracee {
    pid_t pid;
    pid_t tid; /* 0 once released */
    Stop stop;
    int signal_number; /* at STOP_SIGNAL */
    ThreadRegisters registers;
    /* These three are for a system call that a stop cuts short; see
     * instrument/patch/continuation.h. */
    SleepTime sleep;       /* as it was before the thread was interrupted */
    int64_t call_start_ns; /* 0 if it is not known yet */
    bool is_continued;     /* `registers` are those for the rest of the call */
} Tracee;

/* Makes the calling thread's waits end at their deadlines, or soon after `*cancelled` is set. */
void tracer_begin(const int *cancelled);
void tracer_end(void);
bool tracer_is_cancelled(void);

/* Starts tracing, with more PTRACE_O_ `options`; the thread runs on. Returns 0 or an errno. */
int tracee_seize(Tracee *tracee, pid_t pid, pid_t tid, int options);

/* Seizes a thread that runs, and asks it to stop. Gives up at once if it has a tracer. Returns 0 or
 * an errno. */
int tracee_stop_briefly(Tracee *tracee, pid_t pid, pid_t tid);

/* Explains an errno of tracee_seize. Returns false. */
bool tracee_explain_refusal(pid_t pid, pid_t tid, int failure, GError **error);

/* Explains why a process with a seccomp filter is not hooked. Returns false. */
bool tracee_explain_sandbox(pid_t pid, GError **error);

void tracee_interrupt(Tracee *tracee);

/* Waits for the next stop. With a deadline of 0, waits until the tracer is cancelled. */
Stop tracee_wait(Tracee *tracee, int64_t deadline_ns);

/* The same without waiting, for a thread that may have been in any system call. */
Stop tracee_poll(Tracee *tracee);

/* Waits until any of this thread's tracees has something to report; false at the deadline. */
bool tracer_await_report(int64_t deadline_ns);

/* Waits a moment for a stop of any of this thread's tracees, and describes it in `tracee`. */
Stop tracee_wait_any(Tracee *tracee);

/* After tracee_interrupt: waits until it is held between two instructions, with no signal half
 * delivered. Only there may its registers be changed at will. Its stack below the red zone may be
 * in use; see continuation_prepare. */
bool tracee_wait_until_held(Tracee *tracee, int64_t deadline_ns);

/* Lets it run as it would untraced. `request` is PTRACE_CONT or PTRACE_SYSCALL. */
void tracee_resume(Tracee *tracee, enum __ptrace_request request);

void tracee_store_registers(const Tracee *tracee);

/* Whether the kernel will step back to the system call instruction when the thread goes on. */
bool registers_will_restart(const ThreadRegisters *registers);

/* Stops tracing, from any state. Only a thread that stops can be released. */
void tracee_release(Tracee *tracee);

/* Releases each tracee that has stopped since it was given up on. None may be held on purpose.
 * Does nothing on a thread that has not called tracer_begin. */
void tracer_release_stragglers(void);

bool thread_has_shadow_stack(pid_t tid);

/* Whether it has a seccomp filter beyond those that the recorder has too. */
bool thread_is_sandboxed(pid_t tid);

/* Whether any of its threads has. */
bool process_is_sandboxed(pid_t pid);

/* Whether none of its threads has any memory left. */
bool process_is_exiting(pid_t pid);

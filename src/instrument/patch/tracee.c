#include "instrument/patch/tracee.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "instrument/patch/continuation.h"
#include "instrument/patch/remainder.h"

/* waitid has no timeout, so a timer's signal breaks it this often. */
#define TICK_NS (20 * MILLISECOND_NS)
#define TICK_SIGNAL SIGRTMIN

#define RELEASE_PATIENCE_NS SECOND_NS
#define SEIZE_REST_US 100
#define WAIT_FLAGS (WEXITED | WSTOPPED | __WALL | __WNOTHREAD)

static _Thread_local timer_t ticker;
static _Thread_local const int *cancel_flag;

static _Thread_local volatile sig_atomic_t seized_tid; /* while a seize is under way; else 0 */
static _Thread_local volatile sig_atomic_t seize_tick_count;

/* A seize waits for an exec, which waits until the tracer has collected the threads that it has
 * killed. The kernel restarts the seize after a signal, so the handler collects them. It has then
 * interrupted nothing but a system call, and may allocate. A first tick may be an old one. */
static void on_tick(int number G_GNUC_UNUSED)
{
    if (!seized_tid || ++seize_tick_count < 2)
        return;
    int saved_errno = errno;
    int64_t pid = thread_status(seized_tid, "Tgid");
    GArray *tids = procfs_threads(seized_tid);
    FOR_EACH (const pid_t, tid, tids) {
        if (*tid != pid && thread_has_exited(*tid))
            waitid(P_PID, *tid, &(siginfo_t){0}, WAIT_FLAGS | WNOHANG);
    }
    g_array_unref(tids);
    errno = saved_errno;
}

static void mask_tick(int how)
{
    sigset_t tick;
    sigemptyset(&tick);
    sigaddset(&tick, TICK_SIGNAL);
    pthread_sigmask(how, &tick, NULL);
}

void tracer_begin(const int *cancelled)
{
    cancel_flag = cancelled;
    sigaction(TICK_SIGNAL, &(struct sigaction){.sa_handler = on_tick}, NULL);
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    event._sigev_un._tid = gettid();
    timer_create(CLOCK_MONOTONIC, &event, &ticker);
    timer_settime(ticker, 0, &(struct itimerspec){{0, TICK_NS}, {0, TICK_NS}}, NULL);
}

void tracer_end(void)
{
    timer_delete(ticker);
}

bool tracer_is_cancelled(void)
{
    return g_atomic_int_get(cancel_flag);
}

bool thread_has_shadow_stack(pid_t tid)
{
    g_autofree char *features = thread_status_text(tid, SHADOW_STACK_STATUS_KEY);
    return features && strstr(features, SHADOW_STACK_FEATURE);
}

bool process_is_exiting(pid_t pid)
{
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (pid_t, tid, tids) {
        if (thread_status(*tid, "VmSize") >= 0)
            return false;
    }
    /* A thread that calls exec may have taken the process's number meanwhile. */
    return thread_status(pid, "VmSize") < 0;
}

bool thread_is_sandboxed(pid_t tid)
{
    int64_t mode = thread_status(tid, "Seccomp");
    return mode == SECCOMP_MODE_STRICT ||
           (mode == SECCOMP_MODE_FILTER &&
            thread_status(tid, "Seccomp_filters") > thread_status(getpid(), "Seccomp_filters"));
}

bool process_is_sandboxed(pid_t pid)
{
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (pid_t, tid, tids) {
        if (thread_is_sandboxed(*tid))
            return true;
    }
    return false;
}

static int try_seize(pid_t tid, long options)
{
    options |= PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC;
    seized_tid = tid;
    seize_tick_count = 0;
    mask_tick(SIG_UNBLOCK);
    int failure = ptrace(PTRACE_SEIZE, tid, NULL, options) == 0 ? 0 : errno;
    mask_tick(SIG_BLOCK);
    seized_tid = 0;
    return failure;
}

/* A recorder's sampler holds a thread until that has had a core for a moment. */
static int seize_after_sampler(pid_t tid, long options)
{
    int64_t deadline_ns = clock_now_ns() + RELEASE_PATIENCE_NS;
    int failure;
    for (int untraced_count = 0; (failure = try_seize(tid, options)) == EPERM;) {
        pid_t tracer = (pid_t)thread_status(tid, "TracerPid");
        g_autofree char *name = tracer > 0 ? thread_status_text(tracer, "Name") : NULL;
        bool may_pass = tracer ? !g_strcmp0(name, SAMPLER_THREAD_NAME) : untraced_count++ < 3;
        if (!may_pass || clock_now_ns() > deadline_ns)
            break;
        g_usleep(SEIZE_REST_US);
    }
    return failure;
}

int tracee_stop_briefly(Tracee *tracee, pid_t pid, pid_t tid)
{
    int failure = try_seize(tid, 0);
    *tracee = (Tracee){.pid = pid, .tid = failure ? 0 : tid};
    if (!failure)
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return failure;
}

int tracee_seize(Tracee *tracee, pid_t pid, pid_t tid, int options)
{
    *tracee = (Tracee){.pid = pid};
    int failure = seize_after_sampler(tid, options);
    if (failure) {
        if (thread_has_exited(tid))
            return ESRCH;
        /* One that could not be stopped earlier could not be released either. */
        if (thread_status(tid, "TracerPid") != gettid())
            return failure;
    }
    tracee->tid = tid;
    return 0;
}

bool tracee_explain_refusal(pid_t pid, pid_t tid, int failure, GError **error)
{
    if (failure == ESRCH)
        return error_set(error, "cannot hook %d: it has exited; record a program that runs", pid);
    int64_t tracer = thread_status(tid, "TracerPid");
    if (tracer > 0)
        return error_set(error,
                         "cannot hook %d: a debugger or another tracer (%ld) is attached to it; "
                         "detach that first",
                         pid, tracer);
    int64_t scope = procfs_setting("yama/ptrace_scope", 0);
    if (scope != 0)
        return error_set(error,
                         "cannot hook %d: ptrace is restricted (kernel.yama.ptrace_scope=%ld); run "
                         "with sudo, or launch it with \"tickscope record -- PROGRAM\"",
                         pid, scope);
    return error_set(error,
                     "cannot hook %d: ptrace is refused (%s); run with sudo, or in a container "
                     "allow SYS_PTRACE",
                     pid, g_strerror(failure));
}

/* What a filter does about a system call cannot be learnt without privilege, except by trying. */
bool tracee_explain_sandbox(pid_t pid, GError **error)
{
    return error_set(error,
                     "cannot hook %d: its seccomp filter might kill it for a system call that the "
                     "hooks make; if it does not, as in most containers, add --despite-seccomp",
                     pid);
}

/* The number of the system call in which it is asleep; or -1. */
static int64_t read_sleeping_call(pid_t tid)
{
    g_autofree char *text = procfs_read(tid, "syscall", NULL);
    return g_ascii_isdigit(text[0]) ? g_ascii_strtoll(text, NULL, 10) : -1;
}

void tracee_interrupt(Tracee *tracee)
{
    if (tracee->stop == STOP_NONE && !tracee->call_start_ns &&
        remainder_is_possible(tracee->tid, read_sleeping_call(tracee->tid)))
        tracee->sleep = sleep_time_read(tracee->tid);
    ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
}

void tracee_store_registers(const Tracee *tracee)
{
    registers_write(tracee->tid, &tracee->registers);
}

bool registers_will_restart(const ThreadRegisters *registers)
{
    int64_t result = -(int64_t)registers->result;
    return (int64_t)registers->system_call >= 0 &&
           (result == RESTART_IF_ASKED || result == RESTART_ALWAYS ||
            result == RESTART_UNLESS_HANDLED || result == RESTART_WITH_TIME_LEFT);
}

/* epoll_wait and its like fail with EINTR on any stop. This makes them fail only as they would
 * have: when a handler runs. A descriptor is gone even if its close was interrupted. */
static void undo_interruption(Tracee *tracee)
{
    ThreadRegisters *registers = &tracee->registers;
    if ((int64_t)registers->system_call >= 0 && (int64_t)registers->result == -EINTR &&
        registers->system_call != SYS_close) {
        registers->result = -RESTART_UNLESS_HANDLED;
        tracee_store_registers(tracee);
    }
}

/* A stop is one voluntary switch. After any more, the call is not the one that was seen asleep. */
static void note_call_start(Tracee *tracee)
{
    SleepTime sleep = tracee->sleep;
    tracee->sleep = (SleepTime){0};
    if (tracee->call_start_ns)
        return;
    bool is_same = sleep.start_ns &&
                   thread_status(tracee->tid, "voluntary_ctxt_switches") == sleep.switch_count + 1;
    tracee->call_start_ns = is_same ? sleep.start_ns : clock_now_ns();
}

static Stop classify(int status)
{
    int number = status & 0xff;
    switch (status >> 8) {
    case 0:
        return number == (SIGTRAP | 0x80) ? STOP_SYSCALL : STOP_SIGNAL;
    case PTRACE_EVENT_STOP:
        return number == SIGTRAP ? STOP_INTERRUPT : STOP_GROUP;
    case PTRACE_EVENT_EXEC:
        return STOP_EXEC;
    default:
        return STOP_BIRTH;
    }
}

/* Passes a death on to the real parent. The status of the recorder's own child is left for it. */
static void collect_death(const Tracee *tracee)
{
    if (tracee->tid != tracee->pid || thread_status(tracee->tid, "PPid") != getpid())
        waitid(P_PID, tracee->tid, &(siginfo_t){0}, WAIT_FLAGS | WNOHANG);
}

static Stop take_report(Tracee *tracee, const siginfo_t *report)
{
    if (report->si_code != CLD_TRAPPED && report->si_code != CLD_STOPPED) {
        collect_death(tracee);
        return STOP_GONE;
    }
    /* After an exec that renumbered it, a thread is out of reach until that stop is collected. */
    Stop stop = classify(report->si_status);
    if (stop == STOP_EXEC)
        waitid(P_PID, tracee->tid, &(siginfo_t){0}, WSTOPPED | __WALL | __WNOTHREAD | WNOHANG);
    if (registers_read(tracee->tid, &tracee->registers) != 0)
        return STOP_NONE;
    tracee->signal_number = stop == STOP_SIGNAL ? report->si_status : 0;
    tracee->is_continued = false;
    bool enters_call = stop == STOP_SYSCALL && (int64_t)tracee->registers.result == -ENOSYS;
    if (enters_call)
        tracee->call_start_ns = 0;
    else if (stop != STOP_GROUP)
        continuation_undo(tracee);
    note_call_start(tracee);
    if (stop == STOP_INTERRUPT || stop == STOP_SIGNAL)
        undo_interruption(tracee);
    return stop;
}

/* Returns 0 or an errno. The ticks reach this thread only here and in a seize. */
static int wait_one_tick(idtype_t kind, pid_t tid, siginfo_t *report)
{
    mask_tick(SIG_UNBLOCK);
    int failure = waitid(kind, tid, report, WAIT_FLAGS | WNOWAIT) == 0 ? 0 : errno;
    mask_tick(SIG_BLOCK);
    return failure;
}

/* A thread that calls exec takes its process's number. */
static bool follow_renumbering(Tracee *tracee)
{
    uint64_t number = tracee->registers.system_call;
    if (tracee->tid == tracee->pid || (number != SYS_execve && number != SYS_execveat))
        return false;
    tracee->tid = tracee->pid;
    return true;
}

Stop tracee_wait(Tracee *tracee, int64_t deadline_ns)
{
    do {
        siginfo_t report = {0};
        int failure = wait_one_tick(P_PID, tracee->tid, &report);
        if (!failure)
            tracee->stop = take_report(tracee, &report);
        else if (failure == ECHILD)
            tracee->stop = follow_renumbering(tracee) ? STOP_NONE : STOP_GONE;
        else /* A leader's exit is not reported while its process has other threads. */
            tracee->stop = tracee->tid == tracee->pid && thread_has_exited(tracee->tid) ? STOP_GONE
                                                                                        : STOP_NONE;
    } while (tracee->stop == STOP_NONE &&
             (deadline_ns ? clock_now_ns() < deadline_ns : !tracer_is_cancelled()));
    return tracee->stop;
}

Stop tracee_poll(Tracee *tracee)
{
    siginfo_t report = {0};
    while (waitid(P_PID, tracee->tid, &report, WAIT_FLAGS | WNOWAIT | WNOHANG) != 0) {
        if (tracee->tid == tracee->pid)
            return tracee->stop = STOP_GONE;
        /* A thread that calls exec takes its process's number. */
        tracee->tid = tracee->pid;
    }
    return tracee->stop = report.si_pid ? take_report(tracee, &report) : STOP_NONE;
}

bool tracer_await_report(int64_t deadline_ns)
{
    for (int64_t left_ns; (left_ns = deadline_ns - clock_now_ns()) > 0;) {
        /* The tick repeats, since the first may come just before the wait. */
        struct itimerspec soon = {{0, MILLISECOND_NS}, {left_ns / SECOND_NS, left_ns % SECOND_NS}};
        timer_settime(ticker, 0, &soon, NULL);
        int failure = wait_one_tick(P_ALL, 0, &(siginfo_t){0});
        if (failure != EINTR)
            return !failure;
    }
    return false;
}

static Tracee reporter_of(const siginfo_t *report)
{
    Tracee tracee = {.pid = thread_status(report->si_pid, "Tgid"), .tid = report->si_pid};
    tracee.stop = take_report(&tracee, report);
    return tracee;
}

Stop tracee_wait_any(Tracee *tracee)
{
    siginfo_t report = {0};
    int failure = wait_one_tick(P_ALL, 0, &report);
    *tracee = failure ? (Tracee){.stop = failure == ECHILD ? STOP_GONE : STOP_NONE}
                      : reporter_of(&report);
    return tracee->stop;
}

bool tracee_wait_until_held(Tracee *tracee, int64_t deadline_ns)
{
    for (;;) {
        Stop stop = tracee_wait(tracee, deadline_ns);
        if (stop == STOP_INTERRUPT || stop == STOP_GROUP) {
            continuation_prepare(tracee);
            return true;
        }
        if (stop == STOP_NONE || stop == STOP_GONE || stop == STOP_EXEC)
            return false;
        /* Any stop uses up the request. */
        tracee_interrupt(tracee);
        tracee_resume(tracee, PTRACE_CONT);
    }
}

static bool may_be_cut_short(const Tracee *tracee)
{
    const ThreadRegisters *registers = &tracee->registers;
    return (tracee->stop == STOP_SIGNAL || tracee->stop == STOP_SYSCALL) &&
           (int64_t)registers->system_call >= 0 &&
           (remainder_is_possible(0, (int64_t)registers->system_call) ||
            (int64_t)registers->result == -EINTR || registers_will_restart(registers));
}

void tracee_resume(Tracee *tracee, enum __ptrace_request request)
{
    /* Even a signal that is ignored interrupts a traced thread's call. If no handler runs, the next
     * stop finds the thread still in that call. */
    if (tracee->stop == STOP_SIGNAL && may_be_cut_short(tracee))
        tracee_interrupt(tracee);
    if (tracee->stop == STOP_INTERRUPT)
        continuation_begin(tracee);
    if (!may_be_cut_short(tracee))
        tracee->call_start_ns = 0;
    ptrace(tracee->stop == STOP_GROUP ? PTRACE_LISTEN : request, tracee->tid, NULL,
           (long)tracee->signal_number);
    tracee->stop = STOP_NONE;
    tracee->signal_number = 0;
}

void tracee_release(Tracee *tracee)
{
    int64_t deadline_ns = clock_now_ns() + RELEASE_PATIENCE_NS;
    while (tracee->tid && tracee->stop != STOP_GONE) {
        if (may_be_cut_short(tracee)) {
            tracee_interrupt(tracee);
            tracee_resume(tracee, PTRACE_CONT);
            tracee_wait_until_held(tracee, deadline_ns);
        }
        if (tracee->stop == STOP_INTERRUPT)
            continuation_begin(tracee);
        if (tracee->stop != STOP_NONE &&
            ptrace(PTRACE_DETACH, tracee->tid, NULL, (long)tracee->signal_number) == 0)
            break;
        tracee_interrupt(tracee);
        if (tracee_wait(tracee, deadline_ns) == STOP_NONE)
            break;
    }
    tracee->tid = 0;
}

void tracer_release_stragglers(void)
{
    if (!cancel_flag)
        return;
    for (Tracee tracee = {0}; tracee.stop != STOP_GONE; tracee_release(&tracee)) {
        siginfo_t report = {0};
        if (waitid(P_ALL, 0, &report, WAIT_FLAGS | WNOWAIT | WNOHANG) != 0 || !report.si_pid)
            return;
        tracee = reporter_of(&report);
    }
}

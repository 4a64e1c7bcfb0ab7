/* The processes and threads in scope, with ids that survive the reuse of a pid or a tid. */
#pragma once

#include "record/session.h"

typedef struct Process Process;
typedef struct Thread Thread;

/* Returns the process that has `pid` at about `time_ns`, or NULL if it is out of scope. If the
 * kernel has not reported it, /proc is asked. Release it when done. */
Process *registry_claim_process(Registry *registry, pid_t pid, int64_t time_ns);
void registry_release_process(Registry *registry, Process *process);

/* Returns the thread that, at `time_ns` (not past the watermark), had `own_tid` in the process's
 * own PID namespace; never NULL. `name`, if not NULL, is used when the kernel has given none. */
Thread *registry_claim_thread(Registry *registry, Process *process, pid_t own_tid, int64_t time_ns,
                              const char *name);

/* `ended_ns` is when the thread was seen to exit, or 0. */
void registry_release_thread(Registry *registry, Thread *thread, int64_t ended_ns);

/* Gives a thread the name that its program chose, which the kernel's name no longer replaces. */
void registry_name_thread(Registry *registry, Thread *thread, const char *name);

/* Calls `visit` for each live process in scope. */
void registry_each_process(Registry *registry, void (*visit)(Process *, void *), void *context);

int64_t process_id(const Process *process);
pid_t process_pid(const Process *process);

/* When it exited, or 0 if it is not known to have. */
int64_t process_end_ns(const Process *process);

/* When it last replaced its program, or 0. */
int64_t process_exec_ns(const Process *process);

int64_t thread_id(const Thread *thread);
int64_t thread_end_ns(const Thread *thread);

/* The thread's total time off a core up to `time_ns`, which is not past the watermark. The answer
 * holds for later times below `*valid_until_ns`, until the next drain. A claimed thread's history
 * is kept from shortly before the latest time asked, and for some seconds at most. */
int64_t thread_off_core_ns(Thread *thread, int64_t time_ns, int64_t *valid_until_ns);

/* Finds the live process and the thread behind a report that names them by number. */
#pragma once

#include "builder/tasks.h"
#include "record/session.h"

/* Returns the process that has `pid` at about `time_ns`, or NULL if it is out of scope. If the
 * kernel has not reported it, /proc is asked. Unref it when done. */
Process *registry_claim_process(Session *session, pid_t pid, int64_t time_ns);

/* Returns the thread that, at `time_ns` (not past the watermark), had `own_tid` in the process's
 * own PID namespace; never NULL. `name`, if not NULL, is used when the kernel has given none. */
Thread *registry_claim_thread(Session *session, Process *process, pid_t own_tid, int64_t time_ns,
                              const char *name);

/* `ended_ns` is when the thread was seen to exit, or 0. */
void registry_release_thread(Registry *registry, Thread *thread, int64_t ended_ns);

/* The thread's total time off a core up to `time_ns`, which is not past the watermark. The answer
 * holds for later times below `*valid_until_ns`, until the next drain. A claimed thread's history
 * is kept from shortly before the latest time asked, and for some seconds at most. */
int64_t thread_off_core_ns(Thread *thread, int64_t time_ns, int64_t *valid_until_ns);

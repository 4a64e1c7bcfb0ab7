/* The page through which a title's thread asks the recorder to look at it, when it has loaded or
 * unloaded a library or is about to call exec. Assembly may include this.
 *
 * A thread puts its own tid and its errand into `request`, and sleeps until that changes. */
#pragma once

#define GATE_PAGE_NAME "tickscope-gate"

#define GATE_PID 0 /* the title's pid, so that children that share its memory pass the gate */
#define GATE_REQUEST 4
#define GATE_IS_UNATTENDED 8 /* the recorder is stopped, so threads pass by */
#define GATE_MISSED_COUNT 12 /* of the threads that should have asked, and went on without */

/* The address of a word of flags, which a fork finds empty. In a fork, and once a seccomp filter is
 * about to go in, threads pass by without any system call. */
#define GATE_FLAGS_ADDRESS 16
#define GATE_FLAG_TITLE 1
#define GATE_FLAG_SANDBOX_BIT 1
#define GATE_FLAG_SANDBOX (1 << GATE_FLAG_SANDBOX_BIT)

/* The recorder raises the first of these every GATE_BEAT_NS, from 1. A thread that has seen it
 * stand still for GATE_SILENCE_NS, as under a debugger or in a frozen cgroup, copies it to the
 * second, and threads pass by while the two are equal. The third counts those threads. */
#define GATE_BEAT 24
#define GATE_SILENT_BEAT 28
#define GATE_UNANSWERED_COUNT 32
#define GATE_BEAT_NS 100000000
#define GATE_SILENCE_NS 1500000000

/* A robust futex that the recorder holds, and that the kernel marks if it dies. */
#define GATE_LOCK 4088

#define GATE_ERRAND_LOAD 0
#define GATE_ERRAND_EXEC 0x40000000

/* For libc's functions of these names. A call that installs a seccomp filter asks as for a load. */
#define GATE_ERRAND_PRCTL 1
#define GATE_ERRAND_SYSCALL 2

/* A value of `request` that belongs to no thread, and lets all threads pass. */
#define GATE_OPEN 0x3fffffff

/* A thread gives up on a recorder that runs, but does not answer, after this many naps. */
#define GATE_NAP_NS 20000000
#define GATE_NAP_LIMIT 500

/* The page through which a title's thread asks the recorder to look at it, when it has loaded or
 * unloaded a library or is about to call exec. Assembly may include this.
 *
 * A thread puts its own tid and its errand into `request`, and sleeps until that changes. */
#pragma once

#define GATE_PAGE_NAME "tickscope-gate"

#define GATE_PID 0 /* the title's own, so that its forks pass by */
#define GATE_REQUEST 4

/* A robust futex that the recorder holds, and that the kernel marks if it dies. */
#define GATE_LOCK 4088

#define GATE_ERRAND_LOAD 0
#define GATE_ERRAND_EXEC 0x40000000

/* A request that is no thread's, which lets all pass. */
#define GATE_OPEN 0x3fffffff

/* A thread gives up on a recorder that is stopped after this many naps. */
#define GATE_NAP_NS 20000000
#define GATE_NAP_LIMIT 500

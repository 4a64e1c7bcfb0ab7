/* The lanes of a title's fibers. No call says that a fiber has ended, so one that is suspended with
 * no open event keeps its lane only until a new fiber needs one. */
#pragma once

#include "record/events/nesting.h"

typedef struct Fibers Fibers;
typedef struct Fiber Fiber;

Fibers *fibers_new(Misuse *misuse, AsyncLanes *async);

/* Every fiber must have been left. Ends their open events, as truncated, and frees. */
void fibers_finish(Fibers *fibers, int64_t end_ns);

/* `off_core_ns` is the thread's running total. `name` may be NULL. */
Fiber *fibers_enter(Fibers *fibers, uint64_t id, const char *name, int64_t thread_id,
                    int64_t time_ns, int64_t off_core_ns);
void fibers_leave(Fibers *fibers, Fiber *fiber, int64_t time_ns, int64_t off_core_ns);

Nesting *fiber_nesting(Fiber *fiber);

/* While it runs: what to add to its thread's time off a core to get the fiber's own, in which the
 * time that it was suspended counts too. */
int64_t fiber_off_core_offset_ns(const Fiber *fiber);

/* The open events of the fiber that has this scope among them, or NULL. */
Nesting *fibers_find_scope(Fibers *fibers, uint64_t scope);

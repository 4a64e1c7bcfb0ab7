/* The open events of a thread or a fiber, and which of them an end means.
 *
 * Rows of one lane nest, but a title's events need not. Where two cross, one moves to an async
 * lane, with its true begin. An open event's tag is its scope, TAG_BARE or a bracket's. */
#pragma once

#include "record/events/async.h"

typedef struct Nesting {
    EventLane *events;
    int64_t lane_id;
    int64_t thread_id; /* that runs it, or ran it last */
    AsyncLanes *async;
    GArray *absent; /* the bare events that are open but not on the lane, innermost last */
} Nesting;

/* When something ends. `off_core_ns` is as for event_lane_end. */
typedef struct Ending {
    int64_t time_ns;
    int64_t off_core_ns;
    bool truncated;
} Ending;

void nesting_init(Nesting *nesting, Writer *writer, int64_t lane_id, AsyncLanes *async);

/* Ends the open events, as truncated. */
void nesting_finish(Nesting *nesting, int64_t time_ns, int64_t off_core_ns);

static inline bool nesting_is_empty(const Nesting *nesting)
{
    return event_lane_depth(nesting->events) == 0 && nesting->absent->len == 0;
}

/* Notes bare events that have begun but were dropped, so that their ends are dropped too. */
void nesting_add_dropped(Nesting *nesting, int64_t count);

/* At the limit of depth: moves the inner half of the events away, since they may be suspended. */
void nesting_make_room(Nesting *nesting);

/* Moves away the scoped events, which may yet end elsewhere, before the lane ends at `time_ns`. */
void nesting_release_scopes(Nesting *nesting, int64_t time_ns);

/* Ends the innermost bare event; or if `truncated`, the innermost of either kind. Returns false
 * if there is none. */
bool nesting_end_bare(Nesting *nesting, Ending ending);

/* Ends the event at `depth`. Those inside it that are still open move away. */
void nesting_end_at(Nesting *nesting, int depth, Ending ending);

/* Moves the scoped event at `depth` to an async lane, where its scope is its key. */
void nesting_move_scope(Nesting *nesting, int depth);

/* The depth of the innermost event that is no bracket, or -1. */
int nesting_innermost(const Nesting *nesting);

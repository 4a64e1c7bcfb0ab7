/* Nests brackets among a title's own events. The two come by different ways, so brackets are read
 * first, and wait here until the events before them have been stored. */
#pragma once

#include "store/write/event_lane.h"

/* The tags of the open events that are no scopes. */
#define TAG_BARE 0
#define TAG_BRACKET 1
#define TAG_BRACKET_LIMIT                                                                          \
    1024 /* those between are pairs of USDT probes, which nest as brackets do */

static inline bool tag_is_bracket(uint64_t tag)
{
    return tag >= TAG_BRACKET && tag < TAG_BRACKET_LIMIT;
}

typedef struct Brackets Brackets;
typedef struct BracketLane BracketLane;

/* On some processors the TSC moves in steps of 10 ns, and by one tick between them. Only the ticks
 * then tell which of an event and a bracket came first. */
typedef struct Moment {
    int64_t time_ns;
    uint64_t ticks;
} Moment;

Brackets *brackets_new(Writer *writer);

/* Every lane must have been finished. */
void brackets_free(Brackets *brackets);

/* These are as for an EventLane. Each begin gets its end before the lane is finished. */
BracketLane *bracket_lane_new(Brackets *brackets, int64_t thread_id);
void bracket_lane_begin(BracketLane *lane, Moment moment, int64_t off_core_ns, int64_t site_id);
void bracket_lane_end(BracketLane *lane, Moment moment, int64_t off_core_ns, bool truncated);
void bracket_lane_finish(BracketLane *lane, int64_t time_ns, int64_t off_core_ns);

/* Has `step` called once, when the thread's events before `time_ns` have been stored. */
typedef void BracketStep(EventLane *events, int64_t time_ns, void *data);
void bracket_lane_call(BracketLane *lane, int64_t time_ns, BracketStep *step, void *data);

/* The rest is for whoever stores the title's events. Before one at `moment` begins or ends: */
void brackets_catch_up(Brackets *brackets, int64_t thread_id, Moment moment);

/* Once the thread's events have left a lane that brackets still share, as at an exec: ends those
 * that are open, and the brackets inside them, as truncated. */
void brackets_cut_events(Brackets *brackets, int64_t thread_id, int64_t time_ns,
                         int64_t off_core_ns);

/* When all events up to `time_ns` have been stored. */
void brackets_flush(Brackets *brackets, int64_t time_ns);

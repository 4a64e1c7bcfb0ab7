/* Turns one lane's begins and ends into nested rows of STREAM_EVENTS or STREAM_CALLS. */
#pragma once

#include "store/write/writer.h"

#define EVENT_DEPTH_LIMIT 4096

typedef struct EventLane EventLane;

/* Finish it before the writer is closed. All who ask for one lane id share it. */
EventLane *event_lane_new(Writer *writer, int64_t lane_id);

/* A call is begun with its function for the site, and no arguments. */
EventLane *event_lane_new_for_calls(Writer *writer, int64_t thread_id);

/* For the last that shares it: ends the events that are still open, as truncated, and frees. */
void event_lane_finish(EventLane *lane, int64_t time_ns, int64_t off_core_ns);

/* `off_core_ns` is the thread's running total of time off a core. Time never goes back: an earlier
 * one is taken as the latest so far. Returns false for an event past the depth limit, which is
 * dropped with its end. */
bool event_lane_begin(EventLane *lane, int64_t time_ns, int64_t off_core_ns, int64_t site_id,
                      int64_t first_argument, const Blob *more_arguments);

/* Ends the innermost event. Returns false if none is open. */
bool event_lane_end(EventLane *lane, int64_t time_ns, int64_t off_core_ns, bool truncated);

/* A begin with one argument at most; or, without a site, an end. */
typedef struct EventStep {
    int64_t time_ns;
    int64_t site_id;
    int64_t first_argument;
    uint64_t tag; /* an end is taken only if the innermost event has it */
} EventStep;

/* Does as the two above would, in half the time, for steps whose times do not go back. Returns how
 * many it took: it stops at one that needs anything unusual, which is then for those two. */
size_t event_lane_take_steps(EventLane *lane, const EventStep *steps, size_t count,
                             int64_t off_core_ns);

/* Ends the open event at `depth`. Those inside it are cut there, and begin again one level up. */
void event_lane_end_at(EventLane *lane, int depth, int64_t time_ns, int64_t off_core_ns,
                       bool truncated);

/* Gives the innermost open event a number by which to find it. Until then its tag is 0. */
void event_lane_tag(EventLane *lane, uint64_t tag);
uint64_t event_lane_tag_at(const EventLane *lane, int depth);

/* The depth of the innermost open event that has the tag, or -1. */
int event_lane_find(const EventLane *lane, uint64_t tag);

/* The row of an open event, whose site and arguments may be replaced. It is valid until the next
 * timed row is added to the writer. */
EventRow *event_lane_open_row(EventLane *lane, int depth);

/* Moves `count` open events from `depth` on, each to one of the `targets`. A target has no open
 * event, nor one that ended after the newcomer began. The rows inside the moved events stay, and
 * rise to their parent if they are not written yet. A moved event gets no stall. */
void event_lane_move(EventLane *lane, int depth, int count, EventLane *const *targets);

/* The number of open events that have rows. */
int event_lane_open_count(const EventLane *lane);

/* Sets a field of the innermost open call. */
void event_lane_amend_call(EventLane *lane, int64_t paused_ns);

/* The number of open events, with those past the limit. */
int event_lane_depth(const EventLane *lane);

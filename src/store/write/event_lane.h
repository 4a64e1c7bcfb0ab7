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
} EventStep;

/* Does as the two above would, in half the time, for steps whose times do not go back. Returns how
 * many it took: it stops at one that needs anything unusual, which is then for those two. */
size_t event_lane_take_steps(EventLane *lane, const EventStep *steps, size_t count,
                             int64_t off_core_ns);

/* Ends the open event at `depth`. Those inside it are cut there, and begin again one level up. */
void event_lane_end_at(EventLane *lane, int depth, int64_t time_ns, int64_t off_core_ns,
                       bool truncated);

/* Sets a field of the innermost open call. */
void event_lane_amend_call(EventLane *lane, int64_t paused_ns);

/* The number of open events. */
int event_lane_depth(const EventLane *lane);

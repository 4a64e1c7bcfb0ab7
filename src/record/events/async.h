/* The lanes of kind "async". Each holds one event at a time that nests on no thread: a span, or an
 * event that has left its thread's lane. A lane is reused once its event has ended. */
#pragma once

#include "record/events/misuse.h"
#include "store/write/event_lane.h"

/* With this many open, one more cuts an earlier one short. The first half of them are spared. */
#define ASYNC_OPEN_LIMIT 16384

typedef struct AsyncLanes AsyncLanes;

AsyncLanes *async_lanes_new(Misuse *misuse);

/* Ends what is open, as truncated, and frees. If the title has ended, open spans are its fault. */
void async_lanes_finish(AsyncLanes *lanes, int64_t end_ns, bool has_title_ended);

void async_begin_span(AsyncLanes *lanes, uint64_t span, int64_t time_ns, int64_t site_id,
                      int64_t first_argument);
void async_end_span(AsyncLanes *lanes, uint64_t span, int64_t time_ns);

/* An empty lane for an event that began at `start_ns` on that thread, and is known by `key` from
 * now on. `abandoned_ns` is when the thread ended, or 0: the event is cut there if it never ends.
 */
EventLane *async_lane_for_event(AsyncLanes *lanes, uint64_t key, int64_t thread_id,
                                int64_t start_ns, int64_t abandoned_ns);

/* The lane of such an event while it is open, or NULL. */
EventLane *async_find_event(AsyncLanes *lanes, uint64_t key);

/* Returns false if it is not open. */
bool async_end_event(AsyncLanes *lanes, uint64_t key, int64_t time_ns, bool truncated);

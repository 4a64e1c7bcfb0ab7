/* Finds single rows around a moment. Times are absolute. Each returns false if there is none. */
#pragma once

#include "analysis/query/filter.h"

/* Selects what one lane has in a closed range. `lane` must last until the scan has begun. */
static inline Selection selection_of_lane(StreamKind kind, const int64_t *lane, int64_t from_ns,
                                          int64_t to_ns)
{
    return (Selection){
        .kind = kind, .from_ns = from_ns, .to_ns = to_ns, .lanes = lane, .lane_count = 1};
}

/* The last row that starts by `time_ns` and has not ended before it. */
bool lookup_state(Capture *capture, int64_t thread_id, int64_t time_ns, ThreadStateRow *state);
bool lookup_run(Capture *capture, int64_t core, int64_t time_ns, CoreRunRow *run);

/* The thread's last stretch on a core that starts by `time_ns`, or its last wait that ends by then.
 * Both give up some seconds back. */
bool lookup_last_running(Capture *capture, int64_t thread_id, int64_t time_ns,
                         ThreadStateRow *running);
bool lookup_last_wait(Capture *capture, int64_t thread_id, int64_t time_ns, ThreadStateRow *wait);

/* The last value reported by `time_ns`, however long ago. */
bool lookup_counter(Capture *capture, int64_t counter_id, int64_t time_ns, CounterRow *counter);

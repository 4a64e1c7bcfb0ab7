/* Finds single rows around a moment. Times are absolute. Each returns false if there is none. */
#pragma once

#include "analysis/query/filter.h"

/* The last row that starts by `time_ns` and has not ended before it. */
bool lookup_state(Capture *capture, int64_t thread_id, int64_t time_ns, ThreadStateRow *state);
bool lookup_run(Capture *capture, int64_t core, int64_t time_ns, CoreRunRow *run);

/* The thread's last stretch on a core that starts by `time_ns`, or its last wait that ends by then.
 * The search gives up some seconds back. */
bool lookup_last(Capture *capture, int64_t thread_id, int64_t time_ns, ThreadState wanted,
                 ThreadStateRow *result);

/* The last value reported by `time_ns`, however long ago. */
bool lookup_counter(Capture *capture, int64_t counter_id, int64_t time_ns, CounterRow *counter);

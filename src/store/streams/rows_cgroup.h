/* What the title's cgroup did to it. */
#pragma once

#include "store/streams/rows.h"

/* A row runs from one reading of the cgroup's statistics to the next. The kernel adds a throttle's
 * length to those as it ends, once for each core. */
// clang-format off
#define THROTTLE_FIELDS(X) \
    X(DURATION, throttled_ns, "ns of the throttles that ended in this time, summed over cores")
TIMED_STREAM(THROTTLES, 80, "throttles", ThrottleRow, THROTTLE_FIELDS, .lanes = STREAM_PROCESSES,
    .things = "throttles", .cure = "they are recorded if the title's cgroup uses up a CPU quota")
// clang-format on

/* Adds up a thread's groups of counters, each of which counts on one class of core. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "protocol/probe_memory.h"

/* The groups are read one after the other, and the thread may move meanwhile. */
#define COUNTER_SLACK_NS 200000

/* What read(2) gives for a group's leader. */
typedef struct GroupReading {
    uint64_t count;
    uint64_t enabled_ns; /* the time that the thread has run */
    uint64_t running_ns; /* the part of it in which this group counted */
    uint64_t values[PROBE_COUNTER_LIMIT];
} GroupReading;

typedef struct CounterTimes {
    uint32_t group_count;
    uint64_t enabled_ns; /* the least of the groups' */
    uint64_t running_ns;
} CounterTimes;

static inline void counter_sums_add(uint64_t *sums, uint32_t count, CounterTimes *times,
                                    const GroupReading *reading)
{
    bool is_first = times->group_count++ == 0;
    for (uint32_t counter = 0; counter < count; counter++)
        sums[counter] = (is_first ? 0 : sums[counter]) + reading->values[counter];
    if (is_first || reading->enabled_ns < times->enabled_ns)
        times->enabled_ns = reading->enabled_ns;
    times->running_ns += reading->running_ns;
}

/* Whether one group or another has counted for 99% of the time. */
static inline bool counter_sums_are_whole(const CounterTimes *times)
{
    return times->running_ns + times->enabled_ns / 100 + COUNTER_SLACK_NS >= times->enabled_ns;
}

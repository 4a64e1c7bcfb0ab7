/* Adds up a thread's groups of counters, each of which counts on one class of core. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/clock.h"
#include "protocol/probe_memory.h"
#include "target/common/system.h"

/* The groups are read one after the other, and the thread may move meanwhile. */
#define COUNTER_SLACK_NS 200000

/* A counter's page keeps it open. Only read(2) needs the leader's descriptor. */
typedef struct CounterGroup {
    const struct perf_event_mmap_page *pages[PROBE_COUNTER_LIMIT];
    uint32_t count;
    int fd;
    uint64_t id; /* of the leader; 0 without a descriptor */
} CounterGroup;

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

/* As linux/perf_event.h describes it. A hardware counter that is not in a register now has its
 * whole count in the page, and the times are those of its last switch. Returns 1 for one in a
 * register, 0 for another, and -1 if it cannot be read. */
static inline int counter_page_read(const struct perf_event_mmap_page *page, GroupReading *reading)
{
    uint32_t sequence, index;
    do {
        sequence = LOAD(page->lock);
        index = LOAD(page->index);
        if (!page->cap_user_rdpmc)
            return -1;
        reading->enabled_ns = page->time_enabled;
        reading->running_ns = page->time_running;
        *reading->values = page->offset;
        if (index) {
            unsigned unused_bits = 64 - page->pmc_width;
            int64_t count = (int64_t)(READ_PERFORMANCE_COUNTER((int)index - 1) << unused_bits);
            *reading->values += count >> unused_bits;
        }
        in_order();
    } while (LOAD(page->lock) != sequence);
    return index != 0;
}

/* Fails unless each counter is in a register for just one of the groups, and has missed no time. */
static inline bool counter_sums_read_registers(uint64_t *sums, const CounterGroup *groups,
                                               uint32_t group_count)
{
    for (uint32_t counter = 0; counter < groups->count; counter++) {
        int register_count = 0;
        CounterTimes times = {0};
        for (uint32_t number = 0; number < group_count; number++) {
            GroupReading reading;
            int place = counter_page_read(groups[number].pages[counter], &reading);
            if (place < 0)
                return false;
            register_count += place;
            counter_sums_add(&sums[counter], 1, &times, &reading);
        }
        if (register_count != 1 || !counter_sums_are_whole(&times))
            return false;
    }
    return true;
}

/* Adds up events by their format, which counts "Frame 71" under "Frame %d". */
#pragma once

#include "analysis/query/distribution.h"
#include "analysis/query/filter.h"

typedef struct EventGroup {
    const char *format; /* NULL for the group that takes in all formats past the limit */
    int64_t owner_id;   /* the id of the group's process or thread */
    int64_t count;
    int64_t duration_ns; /* like stall_ns, leaves out events nested in others of the group */
    bool lacks_stalls;   /* some of them lie on async lanes */
    int64_t stall_ns;
    int64_t self_ns;
    int64_t mean_ns;
    int64_t shortest_ns;
    EventRow longest; /* without its further arguments */
    Distribution durations;
} EventGroup;

typedef enum EventGroupFlags {
    EVENT_GROUPS_BY_THREAD = 1, /* and not by process */
    EVENT_GROUPS_WITH_DISTRIBUTION = 2,
    /* Reads summaries, to bound the cost: merged neighbours count as their longest event, and an
     * event nested in another of its group counts again. */
    EVENT_GROUPS_ROUGHLY = 4
} EventGroupFlags;

/* Returns an array of EventGroup. With `within`, takes only that event's descendants, for their
 * self times; the other sums then count an event nested in another of its group again.
 * Calls are grouped by function, whatever their process, and have no format. */
GArray *event_groups_new(const Filter *filter, StreamKind kind, const EventRow *within,
                         EventGroupFlags flags);

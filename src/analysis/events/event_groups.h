/* Adds up events by their format, which folds "Frame 71" with its like. */
#pragma once

#include "analysis/query/distribution.h"
#include "analysis/query/filter.h"

typedef struct EventGroup {
    const char *format; /* NULL for the group that takes in all formats past the limit */
    int64_t owner_id;   /* of its process, or its thread */
    int64_t count;
    int64_t duration_ns; /* in these two, an event inside another of the group counts once */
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
    /* From summaries, so that its cost has a bound: neighbours count as the longest of them, and
     * an event inside its like counts again. */
    EVENT_GROUPS_ROUGHLY = 4
} EventGroupFlags;

/* Returns an array of EventGroup. With `within`, it takes only that event's descendants,
 * for their self times: one inside its like counts again in the other sums. */
GArray *event_groups_new(const Filter *filter, const EventRow *within, EventGroupFlags flags);

/* The same for any rows that start with an EventRow. A queue counts as a thread. */
GArray *event_groups_of(const Filter *filter, const Selection *selection, EventGroupFlags flags);

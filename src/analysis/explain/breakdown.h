/* What one event spent its time on. */
#pragma once

#include "analysis/query/filter.h"

typedef struct Breakdown {
    /* The format of the descendants with the most self time; NULL if the event's own is more. */
    const char *busiest_event;
    int64_t busiest_event_ns;
    /* The rest is about where that time went. */
    bool stalled;                 /* mostly off a core */
    ThreadStateRow longest_wait;  /* off a core; of no duration if the thread never left */
    const char *hottest_function; /* of the program's own, nearest to the samples; NULL if none */
    int64_t hottest_function_id;
    int64_t hottest_sample_count;
    int64_t sample_count;
} Breakdown;

Breakdown breakdown_of(const Filter *filter, const EventRow *event);

/* "32.1 ms in LoadChunk, waiting in load_chunk"; NULL if nothing is known. */
const char *breakdown_describe(const Filter *filter, const EventRow *event);

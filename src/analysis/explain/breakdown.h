/* What one event spent its time on. */
#pragma once

#include "analysis/query/filter.h"

typedef struct Breakdown {
    /* The format of the events inside it that have the most self time; NULL if its own is more. */
    const char *busiest_event;
    int64_t busiest_event_ns;
    /* The rest is about where that time went. */
    bool stalled;                 /* mostly off a core */
    ThreadStateRow longest_wait;  /* off a core; its duration is 0 if there was none */
    const char *hottest_function; /* of the program's own, nearest to the samples; NULL if none */
    int64_t hottest_function_id;
    int64_t hottest_sample_count;
    int64_t sample_count;
} Breakdown;

Breakdown breakdown_of(const Filter *filter, const EventRow *event);

/* "32.1 ms in LoadChunk, waiting in load_chunk"; NULL if nothing is known. */
const char *breakdown_describe(const Filter *filter, const EventRow *event);

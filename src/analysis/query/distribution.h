/* Percentiles of any number of durations, in bounded memory. */
#pragma once

#include "store/read/scan.h"

/* Zero is an empty one. */
typedef struct Distribution {
    GArray *points;
    int64_t count;
    int64_t sorted_count;
    bool in_buckets;
    bool estimated; /* some durations are known only roughly */
} Distribution;

void distribution_add(Distribution *distribution, const EventTotal *total);

/* The least duration that `percent` of them do not exceed. */
int64_t distribution_percentile(Distribution *distribution, int percent);

void distribution_clear(Distribution *distribution);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Distribution, distribution_clear)

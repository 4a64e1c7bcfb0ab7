/* Works out the exclusive and inclusive times of a calling-context tree, with and without the
 * hooks' own cost. */
#pragma once

#include "record/calls/paths.h"

/* What is worked out for one node. Times are in ticks. */
typedef struct Sums {
    int64_t row_id;
    int64_t function_id; /* 0 if the node gets no row */
    uint32_t first_child;
    uint32_t next_sibling;
    bool has_children;
    bool is_recursive;
    float hook_count; /* how many warm hooks' worth of the probe's work lies in its own time */
    float guessed;    /* the time of its own and its callees' untimed calls, as estimated */
    float hidden;     /* what samples give to untimed calls below it, which its clock has too */
    float doubt;      /* how far its exclusive time may be off */
    double raw_inclusive;
    double raw_exclusive;
    double inclusive;
    double exclusive;
} Sums;

/* Sets the fields from `hook_count` on, for the nodes that have a function. `sampled` may be NULL.
 */
void times_work_out(const Paths *paths, Sums *sums, const SampledTimes *sampled, double tick_ns);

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
    float hook_count; /* how many hooks' worth of the probe's work its raw exclusive time holds */
    double raw_inclusive;
    double raw_exclusive;
    double inclusive;
    double exclusive;
} Sums;

/* Sets the last five fields of each node's sums, for those that have a function. */
void times_work_out(const Paths *paths, Sums *sums, double sampled_ticks);

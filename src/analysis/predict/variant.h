/* One way to replay a capture, and the frames that it gives after a change. */
#pragma once

#include "analysis/predict/locked_code.h"
#include "analysis/predict/replay.h"

typedef struct Variant {
    const Graph *graph;
    const GArray *locked_code;
    Reading reading;
    double other_threads;
    double *unchanged_ns;  /* by frame, from a replay with no change; NULL until one is needed */
    double placement_cost; /* a factor on that replay, for the scheduler's usual waste */
    /* Of the latest replay: */
    double *ends_ns;      /* by step */
    double *frames_ns;    /* by frame */
    double *bare_ns;      /* the same without what a replay leaves out, such as other programs */
    double mean_ns;       /* of `frames_ns` */
    int64_t full_lock_id; /* that is held all the time, and so stretched the frames; or 0 */
} Variant;

/* An array of Variants, which frees them. The likely one is first, and one beside other
 * programs is last. */
GArray *variants_new(const Graph *graph, const GArray *locked_code);

ReplayPlan variant_plan(const Variant *variant, const Change *change, const Savings *savings);

/* Reads nothing of the capture, so several variants can be replayed at once. */
void variant_replay(Variant *variant, const Change *change, const Savings *savings);

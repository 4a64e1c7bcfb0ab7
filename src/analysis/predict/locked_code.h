/* Finds the code that runs under each lock, from what its holders were doing while others waited.
 */
#pragma once

#include "analysis/predict/speedup.h"

typedef struct LockedCode {
    int64_t lock_id;
    bool is_shared; /* several threads may hold it */
    int64_t waited_ns;
    double held_ns; /* as locked_code_time_ns gives it for the capture */
    bool *paths;
} LockedCode;

/* An array of LockedCode for the locks that were waited for longest, which frees them. */
GArray *locked_code_new(const Graph *graph);

/* The time for which the threads that keep step with the frames hold the lock. */
double locked_code_time_ns(const LockedCode *code, const Graph *graph, const Savings *savings);

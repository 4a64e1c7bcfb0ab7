/* Some of a title's work made faster, and the time that this takes off each step. */
#pragma once

#include "analysis/predict/graph.h"

/* It holds the samples of some call paths, and the time in some scopes. */
typedef struct Speedup {
    const char *name; /* lasts as long as the filter */
    double share;     /* of the time, that is saved */
    bool *paths;
    bool *scopes;
} Speedup;

/* An array of Speedups, which frees them. */
GArray *speedups_new(void);

/* Appends one that holds nothing. It is valid until the array grows. */
Speedup *speedups_add(GArray *speedups, const Workload *workload, const char *name, double share);

/* These add to what a speedup holds. A function's time is that of its hooked calls, if it has any,
 * and else that of its samples. */
void speedup_add_functions(Speedup *speedup, const Workload *workload, const GArray *function_ids);
void speedup_add_format(Speedup *speedup, const Workload *workload, const char *format);
void speedup_add_pattern(Speedup *speedup, const Workload *workload, int pattern);

/* The time on the cores that it holds, and the samples from which that is known; 0 if it is exact.
 */
double speedup_time_ns(const Speedup *speedup, const Graph *graph, guint *sample_count);

/* What is left of the work. */
typedef struct Savings {
    float *step_ns;
    double *path_left; /* the share, as in the next */
    double *scope_left;
    double total_ns;
} Savings;

/* `extent` scales each speedup's share. */
Savings savings_of(const Graph *graph, const Speedup *speedups, guint count, double extent);
void savings_clear(Savings *savings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Savings, savings_clear)

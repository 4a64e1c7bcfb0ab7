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
    float *balanced_ns; /* the same once the pools have shared their jobs; NULL if there is none */
    double *path_left;  /* the share, as in the next */
    double *scope_left;
    double total_ns;
} Savings;

typedef struct Change {
    const Speedup *speedups;
    guint speedup_count;
    double extent;          /* scales each speedup's share */
    int core_count;         /* 0 for those of the capture */
    const GArray *lock_ids; /* an id set of the locks that are taken away; may be NULL */
} Change;

static inline int change_core_count(const Change *change, const Workload *workload)
{
    return change->core_count ?: workload->core_count;
}

Savings savings_of(const Graph *graph, const Change *change);

/* How much less each step runs under a reading. In the tight one, jobs stay on their threads. */
static inline const float *savings_by_step(const Savings *savings, Reading reading)
{
    return reading != READING_TIGHT && savings->balanced_ns ? savings->balanced_ns
                                                            : savings->step_ns;
}

void savings_clear(Savings *savings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Savings, savings_clear)

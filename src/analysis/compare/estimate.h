/* The values that one node took in one run, and what can be told from those of several runs. */
#pragma once

#include "analysis/query/statistic.h"

#include <stdint.h>

#define RUN_VALUE_LIMIT 16384

/* Zero is an empty one. */
typedef struct RunValues {
    GArray *kept; /* in order of time; past the limit, a fair sample */
    int64_t count;
    double sum;
    int halvings;
} RunValues;

void run_values_add(RunValues *values, double value);
void run_values_clear(RunValues *values);

#define DRAW_COUNT 300

typedef struct Estimate {
    double value;             /* NAN if there are no values */
    bool has_noise;           /* there are enough values, or runs, for the rest to be known */
    double draws[DRAW_COUNT]; /* the value again, in each draw of the bootstrap */
    int freedom;              /* the degrees of freedom of their variance */
    double between;           /* the variance that the runs' differences add to theirs */
    int run_count;
} Estimate;

/* `runs` is an array of RunValues. */
Estimate estimate_of(const GArray *runs, const Statistic *statistic);

/* Half the width of the 99% interval of their difference; NAN if the noise is unknown. */
double estimate_margin(const Estimate *left, const Estimate *right);

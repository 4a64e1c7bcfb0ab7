#pragma once

#include "analysis/query/statistic.h"

/* Sorts an array of doubles that is not empty, and returns the one that `share` of them precede. */
static inline double quantile(GArray *values, double share)
{
    g_array_sort(values, statistic_order);
    return g_array_index(values, double, (guint)(share * (values->len - 1)));
}

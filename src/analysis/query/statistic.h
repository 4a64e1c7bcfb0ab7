/* The one number by which many values are judged. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Statistic {
    bool is_mean;
    double percent; /* else this percentile: 0 is the least value, and 100 the greatest */
    char name[16];
} Statistic;

/* Reads "max", "min", "mean", "median", or "p" and a number such as 99 or 99.9. */
bool statistic_parse(const char *text, Statistic *statistic, GError **error);

/* Compares two doubles, for sorting. */
int statistic_order(const void *first, const void *second);

/* How many of `count` values, from the least up, reach to the percentile: from 1 to `count`. */
double statistic_rank(const Statistic *statistic, double count);

/* The two sides' histograms of one node, over the same bars. */
#pragma once

#include <glib.h>

#define BAR_COUNT 24

typedef struct Histograms {
    double from;
    double to; /* the last bar also has the few values above this */
    int counts[2][BAR_COUNT];
} Histograms;

/* `runs` are arrays of RunValues, with at least one value between them. */
Histograms histograms_of(GArray *const runs[2]);

/* The counts with spaces between them; and in block characters, at half the resolution. */
char *histogram_numbers(const int *counts);
char *histogram_picture(const int *counts);

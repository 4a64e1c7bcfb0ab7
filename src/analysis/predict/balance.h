/* Hands a pool's jobs out anew after a change. */
#pragma once

#include "analysis/predict/speedup.h"

/* Returns how much less each step runs if the threads of each section share what is left of their
 * movable work evenly. A step that takes work over has a negative value. */
float *balance_new(const Graph *graph, const Savings *savings);

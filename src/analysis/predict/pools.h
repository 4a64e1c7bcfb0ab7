/* Decides which samples say what each step's work was. */
#pragma once

#include "analysis/predict/graph.h"

/* Gives an actor's steps their pools, and adds its samples to the graph. `labels` has a uint32_t
 * for each step's end; steps between the same labels are likely to do the same work. */
void pools_fill(Graph *graph, int actor, Step *steps, const GArray *labels);

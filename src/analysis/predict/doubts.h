/* Finds what a replay cannot see: waits that spin, wakers that were not recorded, and lost rows. */
#pragma once

#include "analysis/predict/graph.h"

/* Adds a sentence to `doubts` for each reason to trust the replay less. Fails if the capture is of
 * no use for one. */
bool doubts_find(const Graph *graph, GPtrArray *doubts, GError **error);

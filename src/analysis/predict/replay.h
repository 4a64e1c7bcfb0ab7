/* Schedules a graph's steps again, with less work or other cores. */
#pragma once

#include "analysis/predict/graph.h"

typedef struct ReplayPlan {
    Reading reading;
    int core_count;
    const float *saved_ns;  /* by step: how much less it runs */
    const GArray *lock_ids; /* an id set: the locks that nobody waits for */
} ReplayPlan;

/* Sets the time at which each step ends. */
void replay(const Graph *graph, const ReplayPlan *plan, double *ends_ns);

static inline bool replay_keeps(const ReplayPlan *plan, const Need *need)
{
    return need->readings & 1 << plan->reading &&
           !(need->lock_id && id_set_has(plan->lock_ids, need->lock_id));
}

/* Schedules a graph's steps again, with less work or other cores. */
#pragma once

#include "analysis/predict/graph.h"

typedef struct ReplayPlan {
    Reading reading;
    int core_count;
    double other_threads;   /* of other programs, that always want a core */
    const float *saved_ns;  /* by step: how much less it runs */
    const GArray *lock_ids; /* an id set: the locks that nobody waits for; may be NULL */
} ReplayPlan;

/* Sets the time at which each step ends. */
void replay(const Graph *graph, const ReplayPlan *plan, double *ends_ns);

static inline bool replay_removes(const ReplayPlan *plan, int64_t lock_id)
{
    return lock_id && plan->lock_ids && id_set_has(plan->lock_ids, lock_id);
}

static inline bool replay_keeps(const ReplayPlan *plan, const Need *need)
{
    return need->readings & 1 << plan->reading && !replay_removes(plan, need->lock_id);
}

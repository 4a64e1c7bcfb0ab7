/* A workload cut into steps, with what each must wait for. A step is a wait, or the work between
 * two moments that matter to another actor or to a frame. */
#pragma once

#include "analysis/predict/load.h"
#include "analysis/predict/workload/workload.h"

typedef struct Step {
    int64_t end_ns;   /* in the capture; it began at the end of the one before */
    const Wait *wait; /* NULL for work */
    float run_ns;
    float weight; /* its claim on a core that others want too */
    /* For work, the time that a woken thread needs to start on a free core. For a wait until edges,
     * the time from the last of those to its end. */
    double latency_ns;
    guint first_need;
    union {
        int pool;       /* of work */
        int hold_start; /* of a wait for a lock: the holder's step that ended as the wait began */
    };
} Step;

/* A step ends no sooner than `delay_ns` after the end of `step`. */
typedef struct Need {
    guint step;
    int actor;
    double delay_ns;
    int lock_id;
    Readings readings;
} Need;

/* The time that a step ran in one scope. */
typedef struct Slice {
    guint step;
    int scope;
    float run_ns;
} Slice;

/* Steps whose work the same samples describe: one long step, or many short ones that are alike. */
typedef struct Pool {
    double run_ns;
    guint sample_count;
} Pool;

typedef struct PoolSample {
    int pool;
    int actor;
    int path;
    int scope;
} PoolSample;

/* A moment lies `delay_ns` after the end of a step. */
typedef struct Point {
    guint step;
    double delay_ns;
} Point;

typedef struct StepRange {
    guint first;
    guint end;
} StepRange;

typedef struct Graph {
    const Workload *workload;
    Step *steps; /* by actor, each of which starts with one of no length; then one that is unused */
    guint step_count;
    guint *first_steps; /* by actor, and then the count */
    GArray *needs;
    GArray *slices;
    GArray *pools;
    GArray *samples;
    Point *frames;      /* each one's start and end */
    StepRange *members; /* as in the workload */
    Load load;
    Readings distinct_readings; /* the likely one, and those that differ from it */
} Graph;

Graph *graph_new(const Workload *workload);
void graph_free(Graph *graph);

static inline const Need *graph_need(const Graph *graph, guint need)
{
    return &g_array_index(graph->needs, Need, need);
}

/* The time on a core that a sample stands for. */
static inline double graph_sample_ns(const Graph *graph, const PoolSample *sample)
{
    const Pool *pool = &g_array_index(graph->pools, Pool, sample->pool);
    return pool->run_ns / pool->sample_count;
}

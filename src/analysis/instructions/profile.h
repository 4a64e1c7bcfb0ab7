/* What a whole trace costs under the cache model: by instruction, by path of calls, and by data.
 * It takes one pass, and the last few are kept for all threads, so it holds only ids. */
#pragma once

#include "analysis/instructions/cache.h"
#include "analysis/instructions/data_map.h"
#include "analysis/instructions/walk.h"

typedef enum TraceCost {
    COST_INSTRUCTIONS,
    COST_READS,
    COST_WRITES,
    COST_MISSES, /* and on, by CacheLevel; a miss is one line or page that was brought in */
    COST_SPLITS = COST_MISSES + CACHE_LEVEL_COUNT,
    COST_USED_BYTES, /* of the lines that missed the L1 data cache here, before they left it */
    COST_TAKEN,
    COST_MIX, /* and on, by InstructionClass */
    COST_KIND_COUNT = COST_MIX + CLASS_COUNT
} TraceCost;

#define COST_L1D_MISSES (COST_MISSES + CACHE_L1D)

typedef struct TraceCosts {
    int64_t of[COST_KIND_COUNT];
} TraceCosts;

static inline void trace_costs_add(TraceCosts *sum, const TraceCosts *costs, int64_t times)
{
    for (int i = 0; i < COST_KIND_COUNT; i++)
        sum->of[i] += costs->of[i] * times;
}

/* An instruction, however many blocks have it. */
typedef struct TraceSite {
    int64_t code_id;
    int64_t function_id; /* that its bytes lie in */
    int64_t first_seq;
    int64_t data_id; /* that most of its misses were on, if most were on any one */
    int64_t data_lead;
    InstructionClass class;
    TraceCosts costs;
} TraceSite;

/* All calls of a function by one path. It has no used bytes and no taken branches. */
typedef struct TraceNode TraceNode;
struct TraceNode {
    int number;
    int depth;
    TraceNode *parent; /* NULL for the root, which stands for no function */
    TraceNode *last_child;
    int64_t function_id;
    int64_t calls;
    TraceCosts own;
    TraceCosts inclusive;
};

/* Counted with g_atomic_rc_box_acquire. */
typedef struct TraceProfile {
    Geometry geometry;
    TraceCosts total;
    GPtrArray *sites;
    GPtrArray *nodes; /* parents first */
    bool tree_is_cut;
    TraceCosts *data; /* by data id */
    GArray *pages;    /* the numbers of those that were touched, ascending */
} TraceProfile;

/* Fails for a bad geometry, or once the filter is cancelled. */
TraceProfile *trace_profile_get(const Filter *filter, GError **error);
void trace_profile_release(TraceProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceProfile, trace_profile_release)

/* Fills in a profile that has its geometry and its empty arrays. */
void trace_simulate(const Filter *filter, TraceProfile *profile);

/* What ran in one function. */
typedef struct TraceFunction {
    int64_t function_id;
    int64_t calls;
    int64_t inclusive; /* instructions; recursion counts once */
    TraceCosts costs;
    const TraceSite *most_wasteful;
} TraceFunction;

/* An array of those, in no order. */
GArray *trace_profile_functions(const TraceProfile *profile);

static inline int64_t wasted_bytes(const TraceCosts *costs)
{
    return costs->of[COST_L1D_MISSES] * CACHE_LINE_BYTES - costs->of[COST_USED_BYTES];
}

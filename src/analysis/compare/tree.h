/* What a comparison holds: for each aspect, a tree of named nodes with their values in each run.
 */
#pragma once

#include "analysis/compare/compare.h"
#include "analysis/compare/estimate.h"
#include "analysis/metrics/budget.h"
#include "analysis/stacks/sources.h"

#define FRAME_BLOCK_COUNT 12 /* a run's frames are read in this many blocks, to tell the noise */
#define NODE_LIMIT 100000
#define NODE_DEPTH_LIMIT 512

/* Sums over one side's runs. */
typedef struct Sums {
    double count; /* of events, values, samples or calls */
    double total; /* these two are nanoseconds, or for functions in the unit of their weight */
    double self;
    double stall_ns;
} Sums;

typedef struct ComparisonNode {
    struct ComparisonNode *parent; /* NULL for the root, whose children are processes */
    char *name;
    int depth;
    bool is_judged;
    bool is_title;
    GPtrArray *children;
    GHashTable *by_name;
    Sums sums[2];
    /* Of RunValues. A function has one value in each run: its time there. */
    GArray *runs[2];
    /* For functions, of each side's first run: an estimate of that time from each block of time. */
    RunValues blocks[2];
    /* For functions: sums, and time in each block of frames, over just the frames, for each frame.
     */
    Sums frame_sums[2];
    GArray *frame_runs[2];
    int64_t last_seen_in; /* so that recursion counts once */
} ComparisonNode;

struct Comparison {
    Options options; /* none is empty */
    const atomic_bool *cancel;
    Statistic statistic;
    double threshold; /* these two are shares of 1; NAN for no threshold */
    double least_share;
    GArray *budgets; /* with one Budget, or none */

    ComparisonNode *roots[ASPECT_COUNT];
    int node_counts[ASPECT_COUNT];
    int run_counts[2];
    int64_t frame_counts[2];
    char *frame_format;        /* NULL once a run has no frames, or others */
    const StackSource *source; /* of functions and stacks; these two are NULL until one is read */
    const Weight *weight;
    bool has_paths;           /* some run's source has them */
    bool mixes_sources;       /* the runs' stacks are not all from one */
    bool lacks_frame_weights; /* some run's weights cannot be divided among its frames */
    int64_t stack_count;
};

ComparisonNode *comparison_node_new(ComparisonNode *parent, const char *name);
void comparison_node_free(void *data);

/* Finds or adds a node. Past a limit, it returns NULL, as it does for a `parent` of NULL. */
ComparisonNode *comparison_child(Comparison *comparison, Aspect aspect, ComparisonNode *parent,
                                 const char *name);

/* NULL if there is none. */
ComparisonNode *comparison_find_child(const ComparisonNode *parent, const char *name);

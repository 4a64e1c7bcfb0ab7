/* The call tree of an event's critical path, running and waiting alike, beside the typical one. */
#pragma once

#include "analysis/explain/code_traits.h"
#include "analysis/explain/explanation.h"
#include "analysis/stacks/call_tree.h"

/* Time in the event, and on average in a typical one. */
typedef struct Amount {
    int64_t duration_ns;
    int64_t typical_ns;
    int64_t measured_excess_ns; /* the part of the difference that does not rest on samples */
    int64_t sample_count;
    double typical_sample_count;
} Amount;

void amount_add(Amount *sum, const Amount *more, int sign);

/* The time of one part at one stack. */
typedef struct Stretch {
    const Part *part;
    int node;
    Amount amount;
    bool yields;             /* the time went to sched_yield */
    const char *kernel_work; /* NULL outside the kernel */
} Stretch;

/* What is known of a node of the call tree, callees included. */
typedef struct Branch {
    Amount amount;
    CodeRank rank;
    CodeRank best_callee_rank; /* at any depth */
    CodeSigns signs;           /* its own and its callers' */
    int64_t module_id;
    int root;
    int first_child; /* -1 ends each of these */
    int next_sibling;
} Branch;

/* The ids of the roots, which are of NODE_THREAD; of NODE_CUT_STACK for stacks that lack their
 * callers; or of NODE_NO_STACK. Other threads share a root, since a job runs on any worker. */
enum {
    ROOT_OWN_THREAD,
    ROOT_OTHER_THREADS,
    ROOT_READY,
    ROOT_FIRST_PART /* plus its number, for a part's time that has no stack */
};

typedef struct ExcessTree {
    const Filter *filter;
    const Explanation *explanation;
    /* False if the event has no like or is about as long: it is then taken by itself. */
    bool subtracts;
    CallTree *calls;   /* without the kernel's frames */
    GArray *branches;  /* of Branch, one for each node */
    GArray *stretches; /* of Stretch */
    double samples_per_stack;
} ExcessTree;

ExcessTree *excess_tree_new(const Filter *filter, const Explanation *explanation);
void excess_tree_free(ExcessTree *tree);

static inline Branch *excess_tree_branch(const ExcessTree *tree, int node)
{
    return &g_array_index(tree->branches, Branch, node);
}

static inline int excess_tree_parent(const ExcessTree *tree, int node)
{
    return call_tree_node(tree->calls, node)->parent;
}

static inline int64_t excess_of(const ExcessTree *tree, const Amount *amount)
{
    return amount->duration_ns - (tree->subtracts ? amount->typical_ns : 0);
}

/* Whether the excess was measured, or rests on enough samples. */
bool excess_is_sure(const ExcessTree *tree, const Amount *amount);

/* Whether nearly all of its root's time lies in the node, as in the callers of a frame's loop. */
bool excess_tree_is_trunk(const ExcessTree *tree, int node);

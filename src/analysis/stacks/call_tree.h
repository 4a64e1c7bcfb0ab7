/* Merges identical stacks into a tree or a flat list of functions, under threads and cores. */
#pragma once

#include "analysis/stacks/stack_counts.h"

typedef enum CallNodeKind {
    NODE_FUNCTION,
    NODE_THREAD,
    NODE_CORE,
    NODE_NO_STACK,
    NODE_CUT_STACK /* stands for the callers that a cut stack lacks */
} CallNodeKind;

typedef struct CallNode {
    CallNodeKind kind;
    int parent; /* an earlier node, or TABLE_ROOT */
    int64_t thread_id;
    int64_t cpu;
    StackEntry entry; /* the first that it was seen as */
    int64_t inclusive;
    int64_t exclusive;
    guint last_seen_in; /* so that recursion counts once in a flat list */
} CallNode;

typedef struct CallTreeShape {
    bool flat;
    bool inverted;    /* callers hang under their callees */
    GArray *root_ids; /* an id set of functions: only their callees, or if inverted their callers */
} CallTreeShape;

typedef struct CallTree {
    GArray *nodes;
    int64_t weight; /* of the stacks that it holds */
} CallTree;

CallTree *call_tree_new(const Filter *filter, const GArray *counts, const CallTreeShape *shape);
void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

const char *call_node_label(const Filter *filter, const CallNode *node);

/* What a function's node has to show; all null for other nodes. */
typedef struct FunctionCells {
    Cell module;
    Cell file;
    Cell line;
    Cell function_id;
} FunctionCells;

FunctionCells call_node_cells(const Filter *filter, const CallNode *node);

/* The weighted call tree: merges stacks into a tree or a flat list of functions, under threads and
 * cores. */
#pragma once

#include "analysis/stacks/weighted_stacks.h"

typedef enum CallNodeKind {
    NODE_FUNCTION,
    NODE_CAPTURED_CALL, /* the call that --function captured, apart from its function's others */
    NODE_NAMELESS_FRAME,
    NODE_THREAD,
    NODE_CORE,
    NODE_NO_STACK,
    NODE_CUT_STACK /* stands for the callers that a cut stack lacks */
} CallNodeKind;

typedef struct CallNode {
    CallNodeKind kind;
    int parent; /* an earlier node, or TABLE_ROOT */
    int64_t id; /* of its function, frame or thread; or its core's number */
    int64_t inclusive;
    int64_t exclusive;
    int64_t last_stack; /* the last that was added to it, so that recursion counts once in a list */
} CallNode;

typedef struct CallTreeShape {
    bool flat;
    bool inverted;    /* callers hang under their callees */
    GArray *root_ids; /* an id set of functions: only their callees, or if inverted their callers */
} CallTreeShape;

typedef struct CallTree {
    CallTreeShape shape;
    GArray *nodes;
    int64_t weight;           /* of the stacks that it holds */
    int64_t stackless_weight; /* of the items that have no stack */
    int64_t stack_count;
    GHashTable *indexes; /* a map of nodes for each thread and core; a small map is a fast one */
} CallTree;

/* Returns an empty tree. `shape.root_ids` must outlive it. */
CallTree *call_tree_new(CallTreeShape shape);
void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

/* Adds the query's stacks, `factor` times; a negative factor subtracts. To set one frame against N
 * others, add the frame N times and subtract the others: each weight is then N times the frame's
 * excess over their mean. All queries of a tree are of one capture. */
bool call_tree_add(CallTree *tree, const StackQuery *query, int64_t factor, GError **error);

/* Finds or adds the node of this kind and id under `parent`, and returns its number. Nodes that
 * differ in `group`, a key from id_key, stay apart. */
int call_tree_child(CallTree *tree, void *group, int parent, CallNodeKind kind, int64_t id);

static inline CallNode *call_tree_node(const CallTree *tree, int number)
{
    return &g_array_index(tree->nodes, CallNode, number);
}

/* Returns the nodes' numbers by the size of their inclusive weights, the largest first. A parent
 * comes before its children, and the captured call before all. */
int *call_tree_rank(const CallTree *tree);

const char *call_node_label(const Filter *filter, const CallNode *node);

/* What the node of a function or a frame has to show; all null for other nodes. */
typedef struct FunctionCells {
    Cell module;
    Cell file;
    Cell line;
    Cell function_id;
} FunctionCells;

FunctionCells call_node_cells(const Filter *filter, const CallNode *node);

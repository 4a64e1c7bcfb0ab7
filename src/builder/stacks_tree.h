/* Stores stacks as nodes of one tree, each node once in an epoch. */
#pragma once

#include "store/write/writer.h"
#include "symbols/binary/id_table.h"

typedef struct StackTree {
    Writer *writer;
    IdTable nodes; /* by caller and frame */
    uint32_t epoch;
} StackTree;

void stack_tree_init(StackTree *tree, Writer *writer);
void stack_tree_destroy(StackTree *tree);

/* Comes before each stack: sees to it that all of its nodes fall into one epoch. */
void stack_tree_reserve(StackTree *tree, size_t node_count);

int64_t stack_tree_add_node(StackTree *tree, int64_t caller_id, int64_t frame_id, bool complete);

/* The node for a frame called from the node `caller_id`, which is 0 for an outermost one. */
static inline int64_t stack_tree_node(StackTree *tree, int64_t caller_id, int64_t frame_id,
                                      bool complete)
{
    int64_t id = id_table_get(&tree->nodes, caller_id, frame_id * 2 + complete);
    return G_LIKELY(id) ? id : stack_tree_add_node(tree, caller_id, frame_id, complete);
}

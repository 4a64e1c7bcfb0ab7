#include "builder/stacks_tree.h"

/* 24 MB, for three quarters of a million nodes. */
#define NODE_TABLE_BITS 20

void stack_tree_init(StackTree *tree, Writer *writer)
{
    tree->writer = writer;
    tree->epoch = writer_epoch(writer);
    id_table_init(&tree->nodes, NODE_TABLE_BITS);
}

void stack_tree_destroy(StackTree *tree)
{
    id_table_destroy(&tree->nodes);
}

void stack_tree_reserve(StackTree *tree, size_t node_count)
{
    if (tree->epoch == writer_epoch(tree->writer)) {
        if (id_table_has_room(&tree->nodes, node_count))
            return;
        writer_next_epoch(tree->writer);
    }
    tree->epoch = writer_epoch(tree->writer);
    id_table_empty(&tree->nodes);
}

int64_t stack_tree_add_node(StackTree *tree, int64_t caller_id, int64_t frame_id, bool complete)
{
    int64_t id = writer_new_id(tree->writer, STREAM_STACKS);
    id_table_set(&tree->nodes, caller_id, frame_id * 2 + complete, id);
    StackRow row = {id, caller_id ? id - caller_id : 0, frame_id, complete};
    writer_add(tree->writer, STREAM_STACKS, &row);
    return id;
}

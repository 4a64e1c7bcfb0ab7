#include "analysis/stacks/call_tree.h"

#include <inttypes.h>

#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"

/* A node's key within its parent has its kind in the low bits. Nameless frames are a kind too. */
#define KIND_BITS 3
#define NAMELESS_FRAME 7

typedef struct Builder {
    const Filter *filter;
    const CallTreeShape *shape;
    CallTree *tree;
    GHashTable *groups; /* the places of cores and threads */
    GHashTable *places; /* and of all else, in the group at hand; a small map is a fast one */
    GArray *entries;
    const StackCount *count;
    guint count_number;
} Builder;

static CallNode *node_at(const Builder *builder, int number)
{
    return &g_array_index(builder->tree->nodes, CallNode, number);
}

/* Adds the stack's weight to a child of `parent`, and returns the child. */
static int enter(Builder *builder, int parent, CallNodeKind kind, int64_t id,
                 const StackEntry *entry)
{
    uint64_t key = (uint64_t)id << KIND_BITS | kind;
    if (entry && !id)
        key = (uint64_t)entry->frame->id << KIND_BITS | NAMELESS_FRAME;
    GHashTable *map = kind == NODE_CORE || kind == NODE_THREAD ? builder->groups : builder->places;
    CallNode *node = id_map_element(map, builder->tree->nodes, id_key(parent, key));
    if (node->last_seen_in == 0) {
        *node = (CallNode){.kind = kind,
                           .parent = parent,
                           .thread_id = kind == NODE_CORE ? 0 : builder->count->thread_id,
                           .cpu = builder->count->cpu,
                           .entry = entry ? *entry : (StackEntry){0}};
    }
    if (node->last_seen_in != builder->count_number)
        node->inclusive = sum_of(node->inclusive, builder->count->weight);
    node->last_seen_in = builder->count_number;
    return node - node_at(builder, 0);
}

static void end_at(Builder *builder, int number)
{
    CallNode *node = node_at(builder, number);
    node->exclusive = sum_of(node->exclusive, builder->count->weight);
}

static int64_t function_at(const Builder *builder, int depth)
{
    return g_array_index(builder->entries, StackEntry, depth).location->function_id;
}

/* Narrows the depths to what lies on the shown side of a root. False if the stack has no root. */
static bool cut_at_root(const Builder *builder, int *innermost, int *outermost)
{
    const GArray *root_ids = builder->shape->root_ids;
    int *moved = builder->shape->inverted ? innermost : outermost;
    while (*innermost <= *outermost && !id_set_has(root_ids, function_at(builder, *moved)))
        *moved += builder->shape->inverted ? 1 : -1;
    return *innermost <= *outermost;
}

static void add_functions(Builder *builder, int parent, int innermost, int outermost)
{
    const CallTreeShape *shape = builder->shape;
    for (int step = 0; step <= outermost - innermost; step++) {
        int depth = shape->inverted ? innermost + step : outermost - step;
        int node = enter(builder, parent, NODE_FUNCTION, function_at(builder, depth),
                         &g_array_index(builder->entries, StackEntry, depth));
        if (depth == 0)
            end_at(builder, node);
        if (!shape->flat)
            parent = node;
    }
}

static void add_stack(Builder *builder)
{
    const CallTreeShape *shape = builder->shape;
    const StackCount *count = builder->count;
    capture_expand_stack(builder->filter->capture, count->stack_id, builder->entries);
    int innermost = 0, outermost = (int)builder->entries->len - 1;
    if (shape->root_ids && !cut_at_root(builder, &innermost, &outermost))
        return;
    builder->tree->weight = sum_of(builder->tree->weight, count->weight);

    int parent = TABLE_ROOT;
    if (count->cpu >= 0)
        parent = enter(builder, parent, NODE_CORE, count->cpu, NULL);
    if (count->thread_id)
        parent = enter(builder, parent, NODE_THREAD, count->thread_id, NULL);
    if (builder->entries->len == 0) {
        end_at(builder, enter(builder, parent, NODE_NO_STACK, 0, NULL));
        return;
    }
    bool starts_at_roots = !shape->flat && !shape->inverted && !shape->root_ids;
    if (starts_at_roots && !capture_stack(builder->filter->capture, count->stack_id)->complete)
        parent = enter(builder, parent, NODE_CUT_STACK, 0, NULL);
    add_functions(builder, parent, innermost, outermost);
}

static int compare_groups(const void *left, const void *right)
{
    const StackCount *a = left, *b = right;
    if (a->cpu != b->cpu)
        return a->cpu < b->cpu ? -1 : 1;
    return (a->thread_id > b->thread_id) - (a->thread_id < b->thread_id);
}

CallTree *call_tree_new(const Filter *filter, const GArray *counts, const CallTreeShape *shape)
{
    CallTree *tree = g_new0(CallTree, 1);
    tree->nodes = g_array_new(FALSE, TRUE, sizeof(CallNode));
    g_autoptr(GHashTable) groups = id_map_new(NULL);
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    Builder builder = {filter, shape, tree, groups, places, entries, NULL, 0};
    g_autoptr(GArray) sorted = g_array_copy((GArray *)counts);
    g_array_sort(sorted, compare_groups);
    while (builder.count_number < sorted->len && !filter_cancelled(filter)) {
        builder.count = &g_array_index(sorted, StackCount, builder.count_number++);
        if (builder.count_number > 1 && compare_groups(builder.count - 1, builder.count) != 0)
            g_hash_table_remove_all(places);
        add_stack(&builder);
    }
    return tree;
}

void call_tree_free(CallTree *tree)
{
    g_array_unref(tree->nodes);
    g_free(tree);
}

const char *call_node_label(const Filter *filter, const CallNode *node)
{
    switch (node->kind) {
    case NODE_FUNCTION:
        return label_stack_entry(filter, &node->entry);
    case NODE_THREAD:
        return label_thread(filter, node->thread_id);
    case NODE_CORE:
        return label_printf(filter, "Core %" PRId64, node->cpu);
    case NODE_NO_STACK:
        return "[no stack]";
    default:
        return "[cut stack]";
    }
}

FunctionCells call_node_cells(const Filter *filter, const CallNode *node)
{
    if (node->kind != NODE_FUNCTION)
        return (FunctionCells){0};
    const FunctionRow *function =
        capture_function(filter->capture, node->entry.location->function_id);
    const FileRow *file = capture_file(filter->capture, function->file_id);
    return (FunctionCells){cell_text(label_module(filter->capture, node->entry.frame->module_id)),
                           cell_if(file->id, cell_text(file->path)), cell_id(function->line),
                           cell_id(function->id)};
}

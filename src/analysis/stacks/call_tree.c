#include "analysis/stacks/call_tree.h"

#include <inttypes.h>

#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "base/error.h"

#define KIND_BITS 3 /* a node's key within its parent has its kind in the low bits */

/* An inverted tree can be as large as all its stacks written out. */
#define NODE_LIMIT 3000000

typedef struct Builder {
    CallTree *tree;
    const StackQuery *query;
    int64_t factor;
    int64_t weight;    /* of the stack that is being added */
    GHashTable *index; /* of that stack's thread and core */
} Builder;

CallTree *call_tree_new(CallTreeShape shape)
{
    CallTree tree = {.shape = shape,
                     .nodes = g_array_new(FALSE, TRUE, sizeof(CallNode)),
                     .indexes = id_map_new((GDestroyNotify)g_hash_table_unref)};
    return g_memdup2(&tree, sizeof tree);
}

void call_tree_free(CallTree *tree)
{
    g_hash_table_unref(tree->indexes);
    g_array_unref(tree->nodes);
    g_free(tree);
}

static int find_child(CallTree *tree, GHashTable *index, int parent, CallNodeKind kind, int64_t id)
{
    guint earlier_count = tree->nodes->len;
    CallNode *node =
        id_map_element(index, tree->nodes, id_key(parent, (uint64_t)id << KIND_BITS | kind));
    if (tree->nodes->len > earlier_count)
        *node = (CallNode){.kind = kind, .parent = parent, .id = id};
    return node - call_tree_node(tree, 0);
}

int call_tree_child(CallTree *tree, void *group, int parent, CallNodeKind kind, int64_t id)
{
    return find_child(tree, id_map_inner(tree->indexes, group), parent, kind, id);
}

/* Adds the stack's weight to a child of `parent`, and returns the child. */
static int enter(const Builder *builder, int parent, CallNodeKind kind, int64_t id, bool is_leaf)
{
    int number = find_child(builder->tree, builder->index, parent, kind, id);
    CallNode *node = call_tree_node(builder->tree, number);
    if (node->last_stack != builder->tree->stack_count)
        node->inclusive = sum_of(node->inclusive, builder->weight);
    node->last_stack = builder->tree->stack_count;
    node->exclusive = sum_of(node->exclusive, is_leaf ? builder->weight : 0);
    return number;
}

/* Narrows the depths to what lies on the shown side of a root. False if the stack has no root. */
static bool cut_at_root(const CallTreeShape *shape, const GArray *entries, int *innermost,
                        int *outermost)
{
    int *moved = shape->inverted ? innermost : outermost;
    while (*innermost <= *outermost &&
           !id_set_has(shape->root_ids,
                       g_array_index(entries, StackEntry, *moved).location->function_id))
        *moved += shape->inverted ? 1 : -1;
    return *innermost <= *outermost;
}

static void add_stack(const WeightedStack *stack, const GArray *entries, void *context)
{
    Builder *builder = context;
    CallTree *tree = builder->tree;
    const CallTreeShape *shape = &tree->shape;
    int innermost = 0, outermost = (int)entries->len - 1;
    builder->weight = stack->weights[builder->query->weight] * builder->factor;
    if (!builder->weight || tree->nodes->len > NODE_LIMIT ||
        (shape->root_ids && !cut_at_root(shape, entries, &innermost, &outermost)))
        return;
    tree->stack_count++;
    tree->weight = sum_of(tree->weight, builder->weight);

    int parent = TABLE_ROOT;
    builder->index = id_map_inner(tree->indexes, id_key(0, stack->cpu));
    if (stack->cpu >= 0)
        parent = enter(builder, parent, NODE_CORE, stack->cpu, false);
    builder->index = id_map_inner(tree->indexes, id_key(stack->thread_id, stack->cpu));
    if (stack->thread_id)
        parent = enter(builder, parent, NODE_THREAD, stack->thread_id, false);

    bool starts_at_roots = !shape->flat && !shape->inverted && !shape->root_ids;
    if (entries->len == 0) {
        tree->stackless_weight = sum_of(tree->stackless_weight, builder->weight);
        enter(builder, parent, NODE_NO_STACK, 0, true);
    } else if (starts_at_roots && stack->stack_id &&
               !capture_stack(builder->query->filter->capture, stack->stack_id)->complete) {
        parent = enter(builder, parent, NODE_CUT_STACK, 0, false);
    }
    for (int step = 0; step <= outermost - innermost; step++) {
        int depth = shape->inverted ? innermost + step : outermost - step;
        const StackEntry *entry = &g_array_index(entries, StackEntry, depth);
        int64_t function_id = entry->location->function_id;
        int node = enter(builder, parent, function_id ? NODE_FUNCTION : NODE_NAMELESS_FRAME,
                         function_id ? function_id : entry->frame->id, depth == 0);
        parent = shape->flat ? parent : node;
    }
}

#define OUTSIDE_TREE (-2)

static int64_t own_weight(const Builder *builder, const CallNodeRow *row)
{
    int64_t weight = builder->query->weight == COUNT_WEIGHT ? row->calls : row->exclusive_ns;
    return MAX(weight, 0) * builder->factor;
}

static int64_t caller_of(const CallNodeRow *row)
{
    return row->parent_id > 0 && row->parent_id < row->id ? row->parent_id : 0;
}

/* Adds a path of hooked calls, whose caller has been added as `parent`. Returns its node. */
static int add_call_path(Builder *builder, const CallNodeRow *row, int parent, int64_t inclusive)
{
    CallTree *tree = builder->tree;
    bool is_outermost = parent == OUTSIDE_TREE;
    if (is_outermost && tree->shape.root_ids && !id_set_has(tree->shape.root_ids, row->function_id))
        return OUTSIDE_TREE;
    int64_t thread_id = builder->query->grouping == GROUP_BY_THREADS ? row->thread_id : 0;
    builder->index = id_map_inner(tree->indexes, id_key(thread_id, -1));
    builder->weight = inclusive;
    tree->stack_count++;
    if (is_outermost) {
        tree->weight = sum_of(tree->weight, inclusive);
        parent = thread_id ? enter(builder, TABLE_ROOT, NODE_THREAD, thread_id, false) : TABLE_ROOT;
    } else if (tree->shape.flat) {
        parent = call_tree_node(tree, parent)->parent;
    }
    builder->weight = tree->shape.flat && row->is_recursive ? 0 : inclusive;
    int number = enter(builder, parent, NODE_FUNCTION, row->function_id, false);
    CallNode *node = call_tree_node(tree, number);
    node->exclusive = sum_of(node->exclusive, own_weight(builder, row));
    return number;
}

/* The paths of hooked calls are stored as a tree. This takes each once, whatever its depth. */
static void add_call_paths(Builder *builder)
{
    const Filter *filter = builder->query->filter;
    int64_t last_id = capture_last_id(filter->capture, STREAM_CALL_NODES);
    /* By a path's id: its weight with its callees'; and once it has been added, its node. */
    g_autofree int64_t *by_path = g_new0(int64_t, last_id + 1);
    for (int64_t id = last_id; id > 0; id--) {
        const CallNodeRow *row = capture_call_node(filter->capture, id);
        if (!row->id || !filter_has_thread(filter, row->thread_id)) {
            by_path[id] = 0;
            continue;
        }
        by_path[id] = sum_of(by_path[id], own_weight(builder, row));
        by_path[caller_of(row)] = sum_of(by_path[caller_of(row)], by_path[id]);
    }
    by_path[0] = OUTSIDE_TREE;
    for (int64_t id = 1; id <= last_id && !filter_cancelled(filter); id++) {
        const CallNodeRow *row = capture_call_node(filter->capture, id);
        by_path[id] = by_path[id]
                          ? add_call_path(builder, row, (int)by_path[caller_of(row)], by_path[id])
                          : OUTSIDE_TREE;
    }
}

/* A path's callees may have begun on other cores, and a root hides the recursion above it. */
static bool can_add_call_paths(const CallTreeShape *shape, const StackQuery *query)
{
    return query->source->stream == STREAM_CALL_NODES &&
           (query->grouping == GROUP_BY_THREADS || query->grouping == GROUP_BY_NOTHING) &&
           (shape->flat ? !shape->root_ids : !shape->inverted);
}

bool call_tree_add(CallTree *tree, const StackQuery *query, int64_t factor, GError **error)
{
    Builder builder = {tree, query, factor, 0, NULL};
    if (can_add_call_paths(&tree->shape, query)) {
        add_call_paths(&builder);
        return true;
    }
    return stack_query_visit(query, add_stack, &builder, error) &&
           (tree->nodes->len <= NODE_LIMIT ||
            error_set(error, "the tree would have more than 3,000,000 rows; choose a root, a "
                             "thread or a shorter range, or list the functions flat"));
}

static int compare_sizes(const void *left, const void *right, void *context)
{
    const uint64_t *sizes = context;
    uint64_t a = sizes[*(const int *)left], b = sizes[*(const int *)right];
    return COMPARE(b, a);
}

/* After a subtraction a child can outweigh its parent, which then ranks as high as that child. */
int *call_tree_rank(const CallTree *tree)
{
    int *ranking = g_new(int, tree->nodes->len + 1);
    g_autofree uint64_t *sizes = g_new0(uint64_t, tree->nodes->len + 1);
    for (int i = (int)tree->nodes->len; i--;) {
        const CallNode *node = call_tree_node(tree, i);
        uint64_t size =
            node->kind == NODE_CAPTURED_CALL ? UINT64_MAX : (uint64_t)ABS(node->inclusive);
        sizes[i] = MAX(sizes[i], size);
        if (node->parent != TABLE_ROOT)
            sizes[node->parent] = MAX(sizes[node->parent], sizes[i]);
        ranking[i] = i;
    }
    g_qsort_with_data(ranking, (int)tree->nodes->len, sizeof *ranking, compare_sizes, sizes);
    return ranking;
}

const char *call_node_label(const Filter *filter, const CallNode *node)
{
    switch (node->kind) {
    case NODE_THREAD:
        return label_thread(filter, node->id);
    case NODE_CORE:
        return label_printf(filter, "Core %" PRId64, node->id);
    case NODE_NO_STACK:
        return "[no stack]";
    case NODE_CUT_STACK:
        return "[cut stack]";
    case NODE_NAMELESS_FRAME:
        return label_stack_entry(filter, &(StackEntry){capture_frame(filter->capture, node->id),
                                                       &(LocationRow){0}, false});
    default:
        return label_function(filter, node->id);
    }
}

FunctionCells call_node_cells(const Filter *filter, const CallNode *node)
{
    Capture *capture = filter->capture;
    if (node->kind == NODE_NAMELESS_FRAME)
        return (FunctionCells){.module = cell_text(label_module(
                                   capture, capture_frame(capture, node->id)->module_id))};
    if (node->kind != NODE_FUNCTION)
        return (FunctionCells){0};
    const FunctionRow *function = capture_function(capture, node->id);
    const FileRow *file = capture_file(capture, function->file_id);
    return (FunctionCells){cell_text(label_module(capture, function->module_id)),
                           cell_if(file->id, cell_text(file->path)), cell_id(function->line),
                           cell_id(function->id)};
}

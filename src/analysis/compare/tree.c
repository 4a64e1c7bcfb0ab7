#include "analysis/compare/tree.h"

void comparison_node_free(void *data)
{
    ComparisonNode *node = data;
    for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++) {
        g_array_unref(node->runs[side]);
        g_array_unref(node->frame_runs[side]);
        run_values_clear(&node->blocks[side]);
    }
    g_clear_pointer(&node->by_name, g_hash_table_unref);
    g_ptr_array_unref(node->children);
    g_free(node->name);
    g_free(node);
}

static GArray *runs_new(void)
{
    GArray *runs = g_array_new(FALSE, TRUE, sizeof(RunValues));
    g_array_set_clear_func(runs, (GDestroyNotify)run_values_clear);
    return runs;
}

ComparisonNode *comparison_node_new(ComparisonNode *parent, const char *name)
{
    ComparisonNode node = {.parent = parent,
                           .name = g_strdup(name),
                           .depth = parent ? parent->depth + 1 : 0,
                           .children = g_ptr_array_new_with_free_func(comparison_node_free),
                           .runs = {runs_new(), runs_new()},
                           .frame_runs = {runs_new(), runs_new()}};
    return g_memdup2(&node, sizeof node);
}

ComparisonNode *comparison_find_child(const ComparisonNode *parent, const char *name)
{
    return parent && parent->by_name ? g_hash_table_lookup(parent->by_name, name) : NULL;
}

ComparisonNode *comparison_child(Comparison *comparison, Aspect aspect, ComparisonNode *parent,
                                 const char *name)
{
    ComparisonNode *child = comparison_find_child(parent, name);
    if (child || !parent || parent->depth == NODE_DEPTH_LIMIT ||
        comparison->node_counts[aspect] == NODE_LIMIT)
        return child;
    comparison->node_counts[aspect]++;
    if (!parent->by_name)
        parent->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    child = comparison_node_new(parent, name);
    g_hash_table_insert(parent->by_name, g_strdup(name), child);
    g_ptr_array_add(parent->children, child);
    return child;
}

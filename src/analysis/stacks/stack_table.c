#include "analysis/stacks/stack_table.h"

#include "analysis/query/id_map.h"
#include "analysis/query/pattern.h"
#include "analysis/query/tally.h"
#include "analysis/stacks/call_tree.h"
#include "base/error.h"

static const Column columns[] = {
    {"name", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"inclusive", "Inclusive", COLUMN_COUNT, COLUMN_SHOWN},
    {"inclusive_percent", "Inclusive %", COLUMN_PERCENT, COLUMN_SHOWN},
    {"exclusive", "Exclusive", COLUMN_COUNT, COLUMN_SHOWN},
    {"exclusive_percent", "Exclusive %", COLUMN_PERCENT, COLUMN_SHOWN},
    {"module", "Module", COLUMN_TEXT, COLUMN_SHOWN},
    {"file", "File", COLUMN_TEXT, COLUMN_EXTRA},
    {"line", "Line", COLUMN_ID, COLUMN_EXTRA},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_LINK},
    {"tid", "tid", COLUMN_ID, COLUMN_EXTRA},
    {"cpu", "Core", COLUMN_ID, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
};

static const char *const kind_names[] = {[NODE_FUNCTION] = "function",
                                         [NODE_THREAD] = "thread",
                                         [NODE_CORE] = "core",
                                         [NODE_NO_STACK] = "no stack",
                                         [NODE_CUT_STACK] = "cut stack"};

static bool choose_roots(const Filter *filter, GArray **root_ids, GError **error)
{
    const char *pattern = filter_text(filter, "root");
    int64_t root_id = filter_number(filter, "root-id");
    if (root_id) {
        *root_ids = id_set_new();
        id_set_add(*root_ids, root_id);
    }
    if (root_id || !pattern)
        return true;
    g_auto(PatternSearch) search = pattern_search_start(pattern);
    for (int64_t id = 1; id <= capture_last_id(filter->capture, STREAM_FUNCTIONS); id++)
        pattern_search_offer(&search, capture_function(filter->capture, id)->name, id);
    *root_ids = g_array_ref(search.ids);
    return search.ids->len > 0 ||
           error_set(error, "no function matches \"%s\"; the view \"functions\" lists them",
                     pattern);
}

/* A parent has at least its child's weight and comes before it, so it ranks before it too. */
static int compare_weights(const void *left, const void *right, void *context)
{
    const CallNode *nodes = context;
    int64_t a = nodes[*(const int *)left].inclusive, b = nodes[*(const int *)right].inclusive;
    return (a < b) - (a > b);
}

/* Adds the `count` heaviest nodes. */
static void add_nodes(Table *table, const Filter *filter, const CallTree *tree, guint count)
{
    const CallNode *nodes = &g_array_index(tree->nodes, CallNode, 0);
    g_autofree int *ranking = g_new(int, tree->nodes->len + 1);
    g_autofree int *rows = g_new(int, tree->nodes->len + 1);
    for (guint i = 0; i < tree->nodes->len; i++)
        ranking[i] = i;
    g_qsort_with_data(ranking, tree->nodes->len, sizeof *ranking, compare_weights, (void *)nodes);
    for (guint i = 0; i < count; i++) {
        const CallNode *node = &nodes[ranking[i]];
        FunctionCells function = call_node_cells(filter, node);
        rows[ranking[i]] = TABLE_ADD_CHILD(
            table, node->parent == TABLE_ROOT ? TABLE_ROOT : rows[node->parent],
            cell_text(call_node_label(filter, node)), cell_integer(node->inclusive),
            cell_percent(node->inclusive, tree->weight), cell_integer(node->exclusive),
            cell_percent(node->exclusive, tree->weight), function.module, function.file,
            function.line, cell_text(kind_names[node->kind]),
            cell_id(capture_thread(filter->capture, node->thread_id)->tid),
            cell_if(node->cpu >= 0, cell_integer(node->cpu)), cell_id(node->thread_id),
            function.function_id);
    }
}

static Table *tabulate(const Filter *filter, const CallTree *tree, ColumnKind weight_kind)
{
    Table *table = TABLE_NEW(columns);
    table->columns[table_find_column(table, "inclusive")].kind = weight_kind;
    table->columns[table_find_column(table, "exclusive")].kind = weight_kind;
    /* The first rows of a tree are only its first branch, so a limit keeps its heaviest instead. */
    int64_t limit = filter_number(filter, "limit");
    bool prunes = limit && !filter_text(filter, "offset") && !filter_text(filter, "match") &&
                  !filter_text(filter, "sort");
    add_nodes(table, filter, tree, prunes ? MIN(limit, tree->nodes->len) : tree->nodes->len);
    table->total_row_count = tree->nodes->len;
    return table;
}

Table *stack_table_new(const Filter *filter, const GArray *counts, ColumnKind weight_kind,
                       GError **error)
{
    g_autoptr(GArray) root_ids = NULL;
    if (!choose_roots(filter, &root_ids, error))
        return NULL;
    CallTreeShape shape = {filter_number(filter, "flat"), filter_number(filter, "inverted"),
                           root_ids};
    g_autoptr(CallTree) tree = call_tree_new(filter, counts, &shape);
    Table *table = tabulate(filter, tree, weight_kind);
    if (shape.flat)
        table_sort(table, "-exclusive", error);
    table->is_tree = !shape.flat || filter->grouping != GROUP_BY_NOTHING;
    if (table->row_count == 0 && root_ids)
        table_note(table, "No stack here lies inside that function.");
    return table;
}

StackTally stack_tally_start(const Filter *filter)
{
    return (StackTally){g_array_new(FALSE, TRUE, sizeof(StackCount)), id_map_new(NULL),
                        filter->grouping == GROUP_BY_THREADS ||
                            filter->grouping == GROUP_BY_CORES_THEN_THREADS};
}

void stack_tally_add(StackTally *tally, int64_t thread_id, int64_t stack_id, int64_t weight)
{
    if (weight <= 0)
        return;
    thread_id = tally->by_thread ? thread_id : 0;
    StackCount *count = id_map_element(tally->places, tally->counts, id_key(thread_id, stack_id));
    *count = (StackCount){stack_id, thread_id, -1, sum_of(count->weight, weight)};
}

void stack_tally_clear(StackTally *tally)
{
    g_array_unref(tally->counts);
    g_hash_table_unref(tally->places);
}

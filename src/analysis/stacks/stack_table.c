#include "analysis/stacks/stack_table.h"

#include "analysis/calls/function_choice.h"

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

static const char *const kind_names[] = {
    [NODE_FUNCTION] = "function", [NODE_NAMELESS_FRAME] = "function",
    [NODE_THREAD] = "thread",     [NODE_CORE] = "core",
    [NODE_NO_STACK] = "no stack", [NODE_CUT_STACK] = "cut stack"};

/* Adds the `count` heaviest nodes. */
static void add_nodes(Table *table, const Filter *filter, const CallTree *tree, guint count)
{
    g_autofree int *ranking = call_tree_rank(tree);
    g_autofree int *rows = g_new(int, tree->nodes->len + 1);
    for (guint i = 0; i < count; i++) {
        const CallNode *node = call_tree_node(tree, ranking[i]);
        int parent = node->parent == TABLE_ROOT ? TABLE_ROOT : rows[node->parent];
        Cell cpu = parent == TABLE_ROOT ? cell_null() : table_cell(table, parent, "cpu");
        Cell thread = parent == TABLE_ROOT ? cell_null() : table_cell(table, parent, "thread_id");
        cpu = node->kind == NODE_CORE ? cell_integer(node->id) : cpu;
        thread = node->kind == NODE_THREAD ? cell_integer(node->id) : thread;
        FunctionCells function = call_node_cells(filter, node);
        rows[ranking[i]] = TABLE_ADD_CHILD(
            table, parent, cell_text(call_node_label(filter, node)), cell_integer(node->inclusive),
            cell_percent(node->inclusive, tree->weight), cell_integer(node->exclusive),
            cell_percent(node->exclusive, tree->weight), function.module, function.file,
            function.line, cell_text(kind_names[node->kind]),
            cell_id(capture_thread(filter->capture, thread.integer)->tid), cpu, thread,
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

void stack_table_explain_stackless(const Filter *filter, const CallTree *samples, Table *table)
{
    if (filter->process_ids->len > 1 && samples->stackless_weight > samples->weight / 20)
        table_note(table, "Outside the title, stacks are recorded only with --stacks-for-all.");
}

static Table *explain(const StackQuery *query, const CallTree *tree, Table *table)
{
    const StackSource *source = query->source;
    if (source->has_paths && !capture_row_count(query->filter->capture, source->stream))
        table_note(table, "This capture has no %s; %s.", source->name, source->cure);
    else if (table->row_count == 0 && (tree->shape.root_ids || query->scope))
        table_note(table, "No stack here lies inside that %s.",
                   tree->shape.root_ids ? "function" : "event");
    if (source->stream == STREAM_SAMPLES)
        stack_table_explain_stackless(query->filter, tree, table);
    return source->stream == STREAM_ALLOCATIONS
               ? memory_explain(query->filter, table)
               : view_explain_absence(query->filter, source->stream, table);
}

Table *stack_table_new(const Filter *filter, const StackSource *source, GError **error)
{
    g_auto(StackQuery) query = {0};
    g_autoptr(GArray) root_ids = NULL;
    if (!stack_query_init(&query, filter, source, error) ||
        !stack_query_choose_scope(&query, error) ||
        !function_search(filter, filter_text(filter, "root"), filter_number(filter, "root-id"),
                         "functions", &root_ids, error))
        return NULL;
    query.grouping = filter->grouping;
    CallTreeShape shape = {filter_number(filter, "flat"), filter_number(filter, "inverted"),
                           root_ids};
    g_autoptr(CallTree) tree = call_tree_new(shape);
    if (!call_tree_add(tree, &query, 1, error))
        return NULL;
    Table *table = tabulate(filter, tree, source->weights[query.weight].kind);
    if (shape.flat)
        table_sort(table, "-exclusive", error);
    table->is_tree = !shape.flat || filter->grouping != GROUP_BY_NOTHING;
    return explain(&query, tree, table);
}

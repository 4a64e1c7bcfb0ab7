/* The functions that samples fell in, over all chosen threads. */
#include "analysis/stacks/stack_table.h"

static const Column columns[] = {
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"module", "Module", COLUMN_TEXT, COLUMN_SHOWN},
    {"exclusive", "Exclusive", COLUMN_COUNT, COLUMN_SHOWN},
    {"exclusive_percent", "Exclusive %", COLUMN_PERCENT, COLUMN_SHOWN},
    {"inclusive", "Inclusive", COLUMN_COUNT, COLUMN_SHOWN},
    {"inclusive_percent", "Inclusive %", COLUMN_PERCENT, COLUMN_SHOWN},
    {"file", "File", COLUMN_TEXT, COLUMN_EXTRA},
    {"line", "Line", COLUMN_ID, COLUMN_EXTRA},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
};

static Table *run(const Filter *filter, GError **error)
{
    g_auto(StackQuery) query = {filter, &stack_sources[STACKS_OF_SAMPLES], COUNT_WEIGHT,
                                GROUP_BY_NOTHING};
    if (!stack_query_choose_scope(&query, error))
        return NULL;
    g_autoptr(CallTree) tree = call_tree_new((CallTreeShape){.flat = true});
    call_tree_add(tree, &query, 1, NULL);

    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < tree->nodes->len; i++) {
        const CallNode *node = call_tree_node(tree, i);
        FunctionCells function = call_node_cells(filter, node);
        TABLE_ADD(table, cell_text(call_node_label(filter, node)), function.module,
                  cell_integer(node->exclusive), cell_percent(node->exclusive, tree->weight),
                  cell_integer(node->inclusive), cell_percent(node->inclusive, tree->weight),
                  function.file, function.line, function.function_id);
    }
    table_sort(table, "-inclusive", error);
    table_sort(table, "-exclusive", error);
    stack_table_explain_stackless(filter, tree, table);
    return view_explain_absence(filter, STREAM_SAMPLES, table);
}

const View functions_view = {.name = "functions",
                             .summary = "The functions with the most samples",
                             .parameters = PARAMETERS(EVENT_SCOPE_PARAMETERS),
                             .text_row_limit = 30,
                             .run = run};

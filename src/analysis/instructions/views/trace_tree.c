/* The call tree of a trace. A row's costs include those of its callees. */
#include "analysis/instructions/cost_columns.h"

static const Column columns[] = {
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"module", "Module", COLUMN_TEXT, COLUMN_EXTRA},
    {"calls", "Calls", COLUMN_COUNT, COLUMN_SHOWN},
    {"exclusive", "Own", COLUMN_COUNT, COLUMN_SHOWN},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
};

static Table *run(const Filter *filter, GError **error)
{
    Capture *capture = filter->capture;
    g_autoptr(TraceProfile) profile = trace_profile_get(filter, error);
    if (!profile)
        return NULL;
    Table *table = trace_table_new(columns, G_N_ELEMENTS(columns), 1,
                                   " instructions percent reads writes l1d_misses l2_misses "
                                   "float_percent vector_percent branch_percent ");
    /* The root has no row, so a node's row is its number less one. */
    for (guint i = 1; i < profile->nodes->len; i++) {
        const TraceNode *node = profile->nodes->pdata[i];
        int64_t id = node->function_id;
        TRACE_TABLE_ADD(table, node->parent->number - 1, &node->inclusive, profile,
                        cell_text(label_function(filter, id)),
                        cell_text(label_module(capture, capture_function(capture, id)->module_id)),
                        cell_integer(node->calls), cell_integer(node->own.of[COST_INSTRUCTIONS]),
                        cell_id(id));
    }
    table->is_tree = true;
    table_sort(table, "-instructions", NULL);
    if (profile->tree_is_cut)
        table_note(table,
                   "The tree has too many paths, or too long ones: the rest start at the top.");
    return trace_table_finish(filter, table);
}

const View trace_tree_view = {.name = "trace-tree",
                              .summary = "A trace's call tree, with the same costs",
                              .parameters = PARAMETERS(GEOMETRY_PARAMETERS),
                              .run = run,
                              .text_row_limit = 80};

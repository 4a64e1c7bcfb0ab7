/* The functions of a trace, each with what its own instructions cost. */
#include "analysis/instructions/cost_columns.h"

static const Column columns[] = {
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"module", "Module", COLUMN_TEXT, COLUMN_EXTRA},
    {"calls", "Calls", COLUMN_COUNT, COLUMN_SHOWN},
    {"inclusive", "With callees", COLUMN_COUNT, COLUMN_EXTRA},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
};

static Table *run(const Filter *filter, GError **error)
{
    Capture *capture = filter->capture;
    g_autoptr(TraceProfile) profile = trace_profile_get(filter, error);
    if (!profile)
        return NULL;
    Table *table = trace_table_new(columns, G_N_ELEMENTS(columns), 2,
                                   " instructions percent reads writes l1d_misses l2_misses "
                                   "used_percent float_percent vector_percent branch_percent ");
    g_autoptr(GArray) functions = trace_profile_functions(profile);
    for (guint i = 0; i < functions->len; i++) {
        const TraceFunction *function = &g_array_index(functions, TraceFunction, i);
        int64_t id = function->function_id;
        TRACE_TABLE_ADD(
            table, TABLE_ROOT, &function->costs, profile, cell_text(label_function(filter, id)),
            cell_text(label_module(capture, capture_function(capture, id)->module_id)),
            cell_integer(function->calls), cell_integer(function->inclusive), cell_id(id));
    }
    table_sort(table, "-instructions", NULL);
    return trace_table_finish(filter, table);
}

const View trace_functions_view = {
    .name = "trace-functions",
    .summary = "A trace's functions: instructions, accesses, misses and the instruction mix",
    .parameters = PARAMETERS(GEOMETRY_PARAMETERS),
    .run = run,
    .text_row_limit = 40};

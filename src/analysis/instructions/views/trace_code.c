/* The instructions of one function that ran in a trace, disassembled, each with its costs. */
#include "analysis/instructions/cost_columns.h"

static const Column columns[] = {
    {"offset", "In module", COLUMN_TEXT, COLUMN_SHOWN},
    {"address", "Address", COLUMN_TEXT, COLUMN_EXTRA},
    {"line", "Line", COLUMN_ID, COLUMN_SHOWN},
    {"text", "Instruction", COLUMN_TEXT, COLUMN_SHOWN},
    {"taken_percent", "Taken", COLUMN_PERCENT, COLUMN_SHOWN},
    {"data", "Misses on", COLUMN_TEXT, COLUMN_EXTRA},
    {"inlined", "Inlined from", COLUMN_TEXT, COLUMN_EXTRA},
    {"first_seq", "First ran at", COLUMN_COUNT, COLUMN_EXTRA},
    {"function", "Function", COLUMN_TEXT, COLUMN_LINK},
};

static Table *run(const Filter *filter, GError **error)
{
    Capture *capture = filter->capture;
    g_autoptr(TraceProfile) profile = trace_profile_get(filter, error);
    g_autoptr(GPtrArray) sites = profile ? trace_chosen_sites(filter, profile, error) : NULL;
    if (!sites)
        return NULL;
    Table *table = trace_table_new(columns, G_N_ELEMENTS(columns), 5,
                                   " instructions l1d_misses l2_misses used_percent ");
    for (guint i = 0; i < sites->len; i++) {
        const TraceSite *site = sites->pdata[i];
        const int64_t *costs = site->costs.of;
        const CodeRow *code = site_code(capture, site);
        int64_t inner_id = code_location(capture, code)->function_id;
        InstructionText text = site_text(capture, site);
        TRACE_TABLE_ADD(
            table, TABLE_ROOT, &site->costs, profile,
            cell_text(address_label(filter, capture_frame(capture, code->frame_id)->address)),
            cell_text(address_label(filter, code->address)),
            cell_id(site_own_location(capture, site)->line), cell_text(text.text),
            cell_percent(costs[COST_TAKEN], costs[COST_MIX + CLASS_BRANCH]),
            cell_if(costs[COST_L1D_MISSES], cell_text(data_label(filter, site->data_id))),
            cell_if(inner_id != site->function_id, cell_text(label_function(filter, inner_id))),
            cell_integer(site->first_seq), cell_text(label_function(filter, site->function_id)));
    }
    return trace_table_finish(filter, table);
}

const View trace_code_view = {
    .name = "trace-code",
    .summary = "A traced function's instructions, with counts, misses and taken ratios",
    .parameters = PARAMETERS(TRACE_FUNCTION_PARAMETERS, GEOMETRY_PARAMETERS),
    .run = run};

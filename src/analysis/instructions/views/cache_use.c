/* How much of each line that was fetched into the L1 data cache was used before it left, and which
 * accesses straddle two lines. */
#include "analysis/instructions/cost_columns.h"

#define SHOWN " reads writes l1d_misses l2_misses used_percent wasted_bytes splits "

static const Parameter parameters[] = {
    {"by", PARAMETER_CHOICE, "What a row stands for", "data", "data|instruction"},
    GEOMETRY_PARAMETERS,
    {0}};

static const Column data_columns[] = {
    {"data", "Data", COLUMN_TEXT, COLUMN_SHOWN},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"size", "Size", COLUMN_BYTES, COLUMN_SHOWN},
    {"address", "Address", COLUMN_TEXT, COLUMN_EXTRA},
};

static const Column instruction_columns[] = {
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"source", "Source", COLUMN_TEXT, COLUMN_SHOWN},
    {"address", "Address", COLUMN_TEXT, COLUMN_EXTRA},
    {"text", "Instruction", COLUMN_TEXT, COLUMN_SHOWN},
    {"data", "Misses on", COLUMN_TEXT, COLUMN_SHOWN},
    {"line", "Line", COLUMN_ID, COLUMN_LINK},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
};

static Table *by_data(const Filter *filter, const TraceProfile *profile)
{
    Table *table = trace_table_new(data_columns, G_N_ELEMENTS(data_columns), 0, SHOWN);
    for (int64_t id = 0; id <= capture_last_id(filter->capture, STREAM_DATA); id++) {
        const TraceCosts *costs = &profile->data[id];
        if (!costs->of[COST_READS] && !costs->of[COST_WRITES])
            continue;
        const DataRow *row = capture_get(filter->capture, STREAM_DATA, id);
        bool is_variable = row->kind == DATA_VARIABLE;
        TRACE_TABLE_ADD(table, TABLE_ROOT, costs, profile, cell_text(data_label(filter, id)),
                        cell_text(data_kind_label(filter->capture, id)),
                        cell_if(is_variable, cell_integer(row->size_bytes)),
                        cell_if(is_variable, cell_text(address_label(filter, row->address))));
    }
    return table;
}

static Table *by_instruction(const Filter *filter, const TraceProfile *profile)
{
    Capture *capture = filter->capture;
    Table *table =
        trace_table_new(instruction_columns, G_N_ELEMENTS(instruction_columns), 0, SHOWN);
    for (guint i = 0; i < profile->sites->len; i++) {
        const TraceSite *site = profile->sites->pdata[i];
        int64_t miss_count = site->costs.of[COST_L1D_MISSES];
        if (!miss_count && !site->costs.of[COST_SPLITS])
            continue;
        const CodeRow *code = site_code(capture, site);
        const LocationRow *location = site_own_location(capture, site);
        InstructionText text = site_text(capture, site);
        TRACE_TABLE_ADD(table, TABLE_ROOT, &site->costs, profile,
                        cell_text(label_function(filter, site->function_id)),
                        cell_text(location_label(filter, location)),
                        cell_text(address_label(filter, code->address)), cell_text(text.text),
                        cell_if(miss_count, cell_text(data_label(filter, site->data_id))),
                        cell_id(location->line), cell_id(site->function_id));
    }
    return table;
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(TraceProfile) profile = trace_profile_get(filter, error);
    if (!profile)
        return NULL;
    Table *table =
        filter_number(filter, "by") ? by_instruction(filter, profile) : by_data(filter, profile);
    table_sort(table, "-wasted_bytes", NULL);
    return trace_table_finish(filter, table);
}

const View cache_use_view = {
    .name = "cache-use",
    .summary = "The share of each fetched line that a trace used, and accesses that split a line",
    .parameters = parameters,
    .run = run,
    .text_row_limit = 30};

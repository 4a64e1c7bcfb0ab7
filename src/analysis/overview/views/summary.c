/* The summary. A terminal shows each of its parts as a table; as one table, they are its lines. */
#include "analysis/query/views.h"
#include "analysis/table/writer.h"

static const Column columns[] = {
    {"section", "Section", COLUMN_TEXT, COLUMN_SHOWN},
    {"item", "Item", COLUMN_TEXT, COLUMN_SHOWN},
    {"value", "Value", COLUMN_TEXT, COLUMN_SHOWN},
};

static const ViewPart parts[] = {
    {"Crash", {&crash_view}, true},
    {"Capture", {&facts_view}, true},
    {"Hot path", {&hot_path_view}},
    {"Most expensive functions", {&function_stats_view, .limit = 15}},
    {"Top inlined functions", {&inlined_functions_view, .limit = 5, .flag = "flat"}},
    {"Thread affinities", {&affinities_view, .limit = 10}},
    {"Better excluded", {&exclusions_view, .limit = 5}},
    {"Not hooked", {&skipped_functions_view, .limit = 10}},
    {"Where to look", {&findings_view}, true},
    {"Hitches", {&hitches_view, .limit = 5}},
    {"Slowest frames", {&frames_view, .limit = 5}},
    {"Events by their own time", {&events_view, .limit = 8, .sort = "-self"}},
    {"Top functions", {&functions_view, .limit = 10}},
    {"Longest waits", {&stalls_view, .limit = 5, .flag = "in-frames"}},
    {"GPU queues", {&gpu_queues_view, .limit = 10}},
    {"GPU events", {&gpu_events_view, .limit = 8}},
    {"GPU heaps", {&gpu_heaps_view, .limit = 8}},
    {"Threads", {&threads_view, .limit = 10}},
    {"Cores", {&cores_view, .limit = 16}},
    {"Warnings", {&warnings_view}, true},
    {0}};

static const ViewPart trace_parts[] = {{"Crash", {&crash_view}, true},
                                       {"Capture", {&facts_view}, true},
                                       {"Where to look", {&trace_findings_view}, true},
                                       {"Trace", {&trace_totals_view}, true},
                                       {"Top functions", {&trace_functions_view, .limit = 10}},
                                       {"Cache lines, by data", {&cache_use_view, .limit = 8}},
                                       {"Warnings", {&warnings_view}, true},
                                       {0}};

static void add_line(Table *summary, const ViewPart *part, const Table *table, int row)
{
    const Cell *cells = table_row(table, row);
    g_autoptr(GString) value = g_string_new(NULL);
    for (int i = 1; i < table->column_count; i++) {
        if (table->columns[i].use != COLUMN_SHOWN || cells[i].type == CELL_NULL)
            continue;
        g_autofree char *text = cell_format(cells[i], table->columns[i].kind);
        if (part->is_prose)
            g_string_append(value, text);
        else
            g_string_append_printf(value, "%s%s: %s", value->len ? "; " : "",
                                   table->columns[i].title, text);
    }
    g_autofree char *item = cell_format(cells[0], table->columns[0].kind);
    TABLE_ADD(summary, cell_text(part->call.view->name), cell_text(item),
              cell_if(value->len, cell_text(value->str)));
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(Table) summary = TABLE_NEW(columns);
    for (const ViewPart *part = view_parts(&summary_view, filter->capture); part->title; part++) {
        g_autoptr(Table) table = view_run_within(filter, part->call, error);
        if (!table)
            return NULL;
        for (int row = 0; row < table->row_count; row++)
            add_line(summary, part, table, row);
    }
    return g_steal_pointer(&summary);
}

const View summary_view = {.name = "summary",
                           .summary = "Where the time went, and where to look first (the default)",
                           .parts = parts,
                           .trace_parts = trace_parts,
                           .run = run};

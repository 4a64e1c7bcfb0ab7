/* The summary. A terminal shows each of its parts as a table; as one table, they are its lines. */
#include "analysis/query/view.h"
#include "analysis/table/writer.h"

extern const View summary_view;

static const Column columns[] = {
    {"section", "Section", COLUMN_TEXT, COLUMN_SHOWN},
    {"item", "Item", COLUMN_TEXT, COLUMN_SHOWN},
    {"value", "Value", COLUMN_TEXT, COLUMN_SHOWN},
};

static const ViewPart parts[] = {
    {"Crash", "crash", "", true},
    {"Capture", "facts", "", true},
    {"Hot path", "hot-path", "", false},
    {"Most expensive functions", "function-stats", "limit=15", false},
    {"Top inlined functions", "inlined-functions", "flat=1&limit=5", false},
    {"Thread affinities", "affinities", "limit=10", false},
    {"Better excluded", "exclusions", "limit=5", false},
    {"Not hooked", "skipped-functions", "limit=10", false},
    {"Where to look", "findings", "", true},
    {"Hitches", "hitches", "limit=5", false},
    {"Slowest frames", "frames", "limit=5", false},
    {"Events by their own time", "events", "sort=-self&limit=8", false},
    {"Top functions", "functions", "limit=10", false},
    {"Longest waits", "stalls", "in-frames=1&limit=5", false},
    {"GPU queues", "gpu-queues", "limit=10", false},
    {"GPU events", "gpu-events", "limit=8", false},
    {"GPU heaps", "gpu-heaps", "limit=8", false},
    {"Threads", "threads", "limit=10", false},
    {"Cores", "cores", "limit=16", false},
    {"Warnings", "warnings", "", true},
    {0}};

static const ViewPart trace_parts[] = {{"Crash", "crash", "", true},
                                       {"Capture", "facts", "", true},
                                       {"Where to look", "trace-findings", "", true},
                                       {"Trace", "trace-totals", "", true},
                                       {"Top functions", "trace-functions", "limit=10", false},
                                       {"Cache lines, by data", "cache-use", "limit=8", false},
                                       {"Warnings", "warnings", "", true},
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
    TABLE_ADD(summary, cell_text(part->view), cell_text(item),
              cell_if(value->len, cell_text(value->str)));
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(Table) summary = TABLE_NEW(columns);
    for (const ViewPart *part = view_parts(&summary_view, filter->capture); part->title; part++) {
        g_autoptr(Table) table = view_run_within(filter, part->view, part->options, error);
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

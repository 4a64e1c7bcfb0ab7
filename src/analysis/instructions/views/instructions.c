/* The instructions of a trace in the order in which they ran, a page at a time. */
#include "analysis/instructions/cost_columns.h"
#include "base/error.h"

#define ROW_LIMIT 1000000
#define SHOWN_ACCESS_LIMIT 4

static const Column columns[] = {
    {"seq", "Number", COLUMN_COUNT, COLUMN_SHOWN},
    {"address", "Address", COLUMN_TEXT, COLUMN_SHOWN},
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"source", "Source", COLUMN_TEXT, COLUMN_SHOWN},
    {"text", "Instruction", COLUMN_TEXT, COLUMN_SHOWN},
    {"memory", "Memory", COLUMN_TEXT, COLUMN_SHOWN},
    {"line", "Line", COLUMN_ID, COLUMN_LINK},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
};

/* "read 4 at 0x4040 (particles+64)". */
static void describe_accesses(const Filter *filter, const DataMap *map, Walk *walk, GString *text)
{
    g_string_truncate(text, 0);
    while (walk_next_access(walk)) {
        if (walk->access_number >= SHOWN_ACCESS_LIMIT)
            continue;
        DataSpan span = data_map_find(map, walk->access.address);
        const DataRow *data = capture_get(filter->capture, STREAM_DATA, span.data_id);
        g_string_append_printf(text, "%s%s %lu at 0x%lx (", text->len ? "; " : "",
                               walk->is_write ? "write" : "read", walk->access.size_bytes,
                               walk->access.address);
        if (data->kind == DATA_VARIABLE)
            g_string_append_printf(text, "%s+%lu)", data->name, walk->access.address - span.start);
        else
            g_string_append_printf(text, "%s)", data_kind_label(filter->capture, span.data_id));
    }
    if (walk->access_number >= SHOWN_ACCESS_LIMIT)
        g_string_append_printf(text, "; %ld more", walk->access_number + 1 - SHOWN_ACCESS_LIMIT);
}

static void add_row(Table *table, const Filter *filter, const Walk *walk, const GString *accesses)
{
    Capture *capture = filter->capture;
    TraceSite site = {.code_id = walk->code->id};
    const LocationRow *location = site_own_location(capture, &site);
    int64_t function_id = code_outer_location(capture, walk->code)->function_id;
    InstructionText text = code_text(walk->code);
    TABLE_ADD(table, cell_integer(walk->seq), cell_text(address_label(filter, walk->code->address)),
              cell_text(label_function(filter, function_id)),
              cell_text(location_label(filter, location)), cell_text(text.text),
              cell_if(accesses->len, cell_text(accesses->str)), cell_id(location->line),
              cell_id(function_id));
}

static Table *run(const Filter *filter, GError **error)
{
    const char *order = filter_text(filter, "sort");
    if (filter_text(filter, "match") || (order && !g_str_equal(order, "seq"))) {
        error_set(error, "the instruction list is only in the order of the trace; sort and filter "
                         "the SQL table \"instructions\" instead");
        return NULL;
    }
    Table *table = TABLE_NEW(columns);
    if (!trace_is_present(filter, table))
        return table;
    int64_t all = MAX(trace_of(filter->capture)->instruction_count, 0);
    int64_t first = filter_number(filter, "offset"), limit = filter_number(filter, "limit");
    int64_t count = MIN(all - first, limit ? limit : all);
    g_autoptr(DataMap) map = data_map_new(filter->capture);
    g_autoptr(Walk) walk = walk_new(filter->capture);
    g_autoptr(GString) accesses = g_string_new(NULL);
    for (int64_t seq = first; table->row_count < MIN(count, ROW_LIMIT) &&
                              !filter_cancelled(filter) && walk_go_to(walk, seq);
         seq = walk->seq + 1) {
        describe_accesses(filter, map, walk, accesses);
        add_row(table, filter, walk, accesses);
    }
    if (count > ROW_LIMIT)
        table_note(table,
                   "One answer has a million rows at most; go on with --offset, or use SQL.");
    table->total_row_count = all;
    return table;
}

const View instructions_view = {.name = "instructions",
                                .summary = "A trace's instructions in order, from --offset on",
                                .run = run,
                                .text_row_limit = 100,
                                .pages_itself = true};

/* The single calls in a range, added up by function. */
#include "analysis/calls/function_choice.h"
#include "analysis/events/event.h"
#include "analysis/events/event_groups.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"calls", "Calls", COLUMN_COUNT, COLUMN_SHOWN},
    {"total", "Total", COLUMN_DURATION, COLUMN_SHOWN},
    {"self", "Self", COLUMN_DURATION, COLUMN_SHOWN},
    {"stall", "Stall", COLUMN_DURATION, COLUMN_SHOWN},
    {"mean", "Mean", COLUMN_DURATION, COLUMN_SHOWN},
    {"duration", "Longest", COLUMN_DURATION, COLUMN_SHOWN},
    {"start", "Longest at", COLUMN_TIME, COLUMN_EXTRA},
    {"event_id", "Call id", COLUMN_ID, COLUMN_LINK},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    FUNCTION_COLUMNS(COLUMN_EXTRA),
};

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(GArray) groups = event_groups_new(filter, STREAM_CALLS, NULL, 0);
    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < groups->len; i++) {
        const EventGroup *sum = &g_array_index(groups, EventGroup, i);
        const EventRow *longest = &sum->longest;
        int row = TABLE_ADD(table, cell_text(label_function(filter, longest->site_id)),
                            cell_integer(sum->count), cell_integer(sum->duration_ns),
                            cell_integer(sum->self_ns),
                            cell_if(has_scheduling(filter->capture), cell_integer(sum->stall_ns)),
                            cell_integer(sum->mean_ns), cell_integer(longest->span.duration_ns),
                            cell_time(filter, longest->span.start_ns), cell_integer(longest->id),
                            cell_integer(longest->span.lane));
        function_fill_row(filter, table, row, longest->site_id);
    }
    table_sort(table, "-total", error);
    if (table->row_count > 0)
        table_note(table, "Times are raw: they include the hooks' own cost.");
    return view_explain_absence(filter, STREAM_CALLS, table);
}

const View call_totals_view = {.name = "call-totals",
                               .summary = "The calls of tracked functions in a range, by function",
                               .text_row_limit = 50,
                               .run = run};

/* The single calls in a range, added up by function. */
#include "analysis/calls/function_choice.h"
#include "analysis/event.h"
#include "analysis/id_map.h"
#include "analysis/tally.h"
#include "analysis/view.h"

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

typedef struct Sums {
    GHashTable *numbers;
    GArray *totals;
} Sums;

static bool add_total(const EventTotal *total, void *context)
{
    const Sums *sums = context;
    EventTotal *sum =
        id_map_element(sums->numbers, sums->totals, id_key(0, total->longest.site_id));
    if (!sum->count || total->longest.span.duration_ns > sum->longest.span.duration_ns)
        sum->longest = total->longest;
    sum->count = sum_of(sum->count, MAX(1, total->count));
    sum->duration_ns = sum_of(sum->duration_ns, MAX(0, total->duration_ns));
    sum->children_ns = sum_of(sum->children_ns, MAX(0, total->children_ns));
    sum->stall_ns = sum_of(sum->stall_ns, total->stall_ns);
    return true;
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(GHashTable) numbers = id_map_new(NULL);
    g_autoptr(GArray) totals = g_array_new(FALSE, TRUE, sizeof(EventTotal));
    Selection selection = filter_selection(filter, STREAM_CALLS);
    tally_events(filter, &selection, add_total, &(Sums){numbers, totals});

    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < totals->len; i++) {
        const EventTotal *sum = &g_array_index(totals, EventTotal, i);
        const EventRow *longest = &sum->longest;
        int row = TABLE_ADD(
            table, cell_text(label_function(filter, longest->site_id)), cell_integer(sum->count),
            cell_integer(sum->duration_ns), cell_integer(sum->duration_ns - sum->children_ns),
            cell_if(has_scheduling(filter->capture), cell_integer(sum->stall_ns)),
            cell_integer(sum->duration_ns / sum->count), cell_integer(longest->span.duration_ns),
            cell_time(filter, longest->span.start_ns), cell_integer(longest->id),
            cell_integer(longest->span.lane));
        function_fill_row(filter, table, row, longest->site_id);
    }
    table_sort(table, "-total", error);
    if (table->row_count > 0)
        table_note(table, "Times are raw, and a recursive call counts in its caller's total too.");
    return view_explain_absence(filter, STREAM_CALLS, table);
}

const View call_totals_view = {.name = "call-totals",
                               .summary = "The calls of tracked functions in a range, by function",
                               .text_row_limit = 50,
                               .run = run};

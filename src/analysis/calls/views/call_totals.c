/* The single calls in a range, added up by function. */
#include "analysis/calls/function_choice.h"
#include "analysis/events/event.h"
#include "analysis/events/recursion.h"
#include "analysis/query/id_map.h"
#include "analysis/query/tally.h"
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

typedef struct FunctionSum {
    EventTotal all;
    int64_t recursive_ns; /* these two are of the calls inside another of the function */
    int64_t recursive_stall_ns;
} FunctionSum;

typedef struct Sums {
    GHashTable *numbers;
    GArray *totals;
    Recursion *recursion;
} Sums;

static FunctionSum *sum_for(const Sums *sums, int64_t function_id)
{
    return id_map_element(sums->numbers, sums->totals, id_key(0, function_id));
}

static int function_of(int64_t site_id, G_GNUC_UNUSED void *context)
{
    return (int)site_id;
}

static void add_recursive(const InnerTime *inner, void *context)
{
    FunctionSum *sum = sum_for(context, inner->kind);
    sum->recursive_ns = sum_of(sum->recursive_ns, inner->duration_ns);
    sum->recursive_stall_ns = sum_of(sum->recursive_stall_ns, inner->stall_ns);
}

static bool add_total(const EventTotal *total, void *context)
{
    const Sums *sums = context;
    EventTotal *sum = &sum_for(sums, total->longest.site_id)->all;
    recursion_note(sums->recursion, total, function_of(total->longest.site_id, NULL));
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
    g_autoptr(GArray) totals = g_array_new(FALSE, TRUE, sizeof(FunctionSum));
    g_autoptr(Recursion) recursion = recursion_new();
    Sums sums = {numbers, totals, recursion};
    Selection selection = filter_selection(filter, STREAM_CALLS);
    tally_events(filter, &selection, add_total, &sums);
    recursion_visit(recursion, filter, &selection, function_of, add_recursive, &sums);

    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < totals->len; i++) {
        const FunctionSum *function = &g_array_index(totals, FunctionSum, i);
        const EventTotal *sum = &function->all;
        const EventRow *longest = &sum->longest;
        int row = TABLE_ADD(
            table, cell_text(label_function(filter, longest->site_id)), cell_integer(sum->count),
            cell_integer(sum->duration_ns - function->recursive_ns),
            cell_integer(sum->duration_ns - sum->children_ns),
            cell_if(has_scheduling(filter->capture),
                    cell_integer(sum->stall_ns - function->recursive_stall_ns)),
            cell_integer(sum->duration_ns / MAX(sum->count, 1)),
            cell_integer(longest->span.duration_ns), cell_time(filter, longest->span.start_ns),
            cell_integer(longest->id), cell_integer(longest->span.lane));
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

/* Events added up by format. */
#include "analysis/events/event.h"
#include "analysis/events/event_groups.h"
#include "analysis/query/label.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"format", "Event", COLUMN_TEXT, COLUMN_SHOWN},
    {"process", "Process", COLUMN_TEXT, COLUMN_SHOWN},
    {"count", "Count", COLUMN_COUNT, COLUMN_SHOWN},
    {"total", "Total", COLUMN_DURATION, COLUMN_SHOWN},
    {"self", "Self", COLUMN_DURATION, COLUMN_SHOWN},
    {"mean", "Mean", COLUMN_DURATION, COLUMN_SHOWN},
    {"min", "Min", COLUMN_DURATION, COLUMN_EXTRA},
    {"p50", "Median", COLUMN_DURATION, COLUMN_SHOWN},
    {"p90", "90%", COLUMN_DURATION, COLUMN_EXTRA},
    {"p99", "99%", COLUMN_DURATION, COLUMN_SHOWN},
    {"max", "Max", COLUMN_DURATION, COLUMN_SHOWN},
    {"execution", "Execution", COLUMN_DURATION, COLUMN_SHOWN},
    {"stall", "Stall", COLUMN_DURATION, COLUMN_SHOWN},
    {"estimated", "Percentiles estimated", COLUMN_FLAG, COLUMN_EXTRA},
    {"start", "Longest at", COLUMN_TIME, COLUMN_EXTRA},
    {"duration", "Longest", COLUMN_DURATION, COLUMN_LINK},
    {"event_id", "Event id", COLUMN_ID, COLUMN_LINK},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"process_id", "Process id", COLUMN_ID, COLUMN_LINK},
};

static void add_group(Table *table, const Filter *filter, EventGroup *group)
{
    Distribution *durations = &group->durations;
    const Span *longest = &group->longest.span;
    bool knows_stalls = !group->lacks_stalls;
    TABLE_ADD(
        table, cell_text(group->format ? group->format : "[other formats]"),
        cell_text(label_process(filter, group->owner_id)), cell_integer(group->count),
        cell_integer(group->duration_ns), cell_integer(group->self_ns),
        cell_integer(group->mean_ns), cell_integer(group->shortest_ns),
        cell_integer(distribution_percentile(durations, 50)),
        cell_integer(distribution_percentile(durations, 90)),
        cell_integer(distribution_percentile(durations, 99)), cell_integer(longest->duration_ns),
        cell_if(knows_stalls, cell_integer(group->duration_ns - group->stall_ns)),
        cell_if(knows_stalls, cell_integer(group->stall_ns)), cell_integer(durations->estimated),
        cell_time(filter, longest->start_ns), cell_integer(longest->duration_ns),
        cell_integer(group->longest.id), cell_integer(longest->lane), cell_id(group->owner_id));
}

static Table *run(const Filter *filter, GError **error)
{
    Table *table = TABLE_NEW(columns);
    table_show_if(table, "process", filter->process_ids->len > 1);
    g_autoptr(GArray) groups =
        event_groups_new(filter, STREAM_EVENTS, NULL, EVENT_GROUPS_WITH_DISTRIBUTION);
    bool estimated = false;
    for (guint i = 0; i < groups->len; i++) {
        EventGroup *group = &g_array_index(groups, EventGroup, i);
        add_group(table, filter, group);
        estimated |= group->durations.estimated;
    }
    if (estimated)
        table_note(
            table,
            "Percentiles of very frequent events are estimates, within 25%%; all else is exact.");
    table_sort(table, "-total", error);
    return view_explain_absence(filter, STREAM_EVENTS, table);
}

const View events_view = {.name = "events",
                          .summary = "Events by format, with their times and percentiles",
                          .text_row_limit = 50,
                          .run = run};

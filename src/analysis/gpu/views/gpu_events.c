/* GPU labels and render passes, added up by queue and format. */
#include "analysis/events/event_groups.h"
#include "analysis/gpu/gpu.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"format", "GPU event", COLUMN_TEXT, COLUMN_SHOWN},
    {"queue", "Queue", COLUMN_TEXT, COLUMN_SHOWN},
    {"count", "Count", COLUMN_COUNT, COLUMN_SHOWN},
    {"total", "Total", COLUMN_DURATION, COLUMN_SHOWN},
    {"self", "Self", COLUMN_DURATION, COLUMN_SHOWN},
    {"mean", "Mean", COLUMN_DURATION, COLUMN_SHOWN},
    {"p50", "Median", COLUMN_DURATION, COLUMN_SHOWN},
    {"p99", "99%", COLUMN_DURATION, COLUMN_SHOWN},
    {"duration", "Max", COLUMN_DURATION, COLUMN_SHOWN},
    {"start", "Longest at", COLUMN_TIME, COLUMN_EXTRA},
    GPU_LINK_COLUMNS,
};

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(GArray) groups = event_groups_new(
        filter, STREAM_GPU_EVENTS, NULL, EVENT_GROUPS_BY_THREAD | EVENT_GROUPS_WITH_DISTRIBUTION);
    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < groups->len; i++) {
        EventGroup *group = &g_array_index(groups, EventGroup, i);
        const Span *longest = &group->longest.span;
        TABLE_ADD(table, cell_text(group->format ? group->format : "[other formats]"),
                  cell_text(gpu_queue_label(filter, group->owner_id)), cell_integer(group->count),
                  cell_integer(group->duration_ns), cell_integer(group->self_ns),
                  cell_integer(group->mean_ns),
                  cell_integer(distribution_percentile(&group->durations, 50)),
                  cell_integer(distribution_percentile(&group->durations, 99)),
                  cell_integer(longest->duration_ns), cell_time(filter, longest->start_ns),
                  GPU_LINK_CELLS(STREAM_GPU_EVENTS, &group->longest));
        if (group->durations.estimated && table->notes->len == 0)
            table_note(table, "Percentiles of very frequent events are estimates, within 25%%.");
    }
    table_sort(table, "-total", error);
    return view_explain_absence(filter, STREAM_GPU_EVENTS, table);
}

const View gpu_events_view = {.name = "gpu-events",
                              .summary = "GPU labels and render passes by format, with their times",
                              .text_row_limit = 50,
                              .run = run};

/* The metrics that a capture has, under the process that each comes from. */
#include "analysis/events/event_groups.h"
#include "analysis/events/frame_set.h"
#include "analysis/gpu/gpu.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"metric", "Metric", COLUMN_TEXT, COLUMN_SHOWN},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"count", "Count", COLUMN_COUNT, COLUMN_SHOWN},
    {"total", "Total", COLUMN_DURATION, COLUMN_EXTRA},
    {"is_frame", "Frame", COLUMN_FLAG, COLUMN_LINK},
    {"process_id", "Process id", COLUMN_ID, COLUMN_LINK},
};

typedef struct MetricList {
    const Filter *filter;
    Table *table;
    int *process_rows;       /* each visible process's row of the table, plus one */
    int64_t *counter_counts; /* values of each counter in filter->counter_ids */
} MetricList;

/* Adds the process's row when its first metric needs it. */
static int row_of_process(const MetricList *list, int64_t process_id)
{
    int place = id_set_find(list->filter->process_ids, process_id);
    if (place < 0)
        return TABLE_ROOT;
    if (!list->process_rows[place])
        list->process_rows[place] =
            1 + TABLE_ADD(list->table, cell_text(label_process(list->filter, process_id)),
                          cell_text("process"), cell_null(), cell_null(), cell_null(),
                          cell_integer(process_id));
    return list->process_rows[place] - 1;
}

static int compare_groups(const void *left, const void *right, void *capture)
{
    const EventGroup *a = left, *b = right;
    return COMPARE(!capture_process(capture, a->owner_id)->is_title, !capture_process(capture, b->owner_id)->is_title) ?: COMPARE(a->owner_id, b->owner_id) ?: COMPARE(b->duration_ns, a->duration_ns);
}

static void add_groups(const MetricList *list, StreamKind stream, const char *kind,
                       const char *frame_format)
{
    const Filter *filter = list->filter;
    g_autoptr(GArray) groups = event_groups_new(filter, stream, NULL, 0);
    g_array_sort_with_data(groups, compare_groups, filter->capture);
    for (guint i = 0; i < groups->len; i++) {
        const EventGroup *group = &g_array_index(groups, EventGroup, i);
        bool is_gpu_instant = stream == STREAM_GPU_EVENTS && group->duration_ns == 0;
        if (!group->format || !*group->format || is_gpu_instant)
            continue;
        bool is_frame = g_strcmp0(group->format, frame_format) == 0 &&
                        capture_process(filter->capture, group->owner_id)->is_title;
        TABLE_ADD_CHILD(list->table, row_of_process(list, group->owner_id),
                        cell_text(group->format), cell_text(kind), cell_integer(group->count),
                        cell_integer(group->duration_ns), cell_integer(is_frame),
                        cell_integer(group->owner_id));
    }
}

static void count_points(const void *row, int64_t count, G_GNUC_UNUSED int64_t busy_ns,
                         void *context)
{
    const MetricList *list = context;
    int place = id_set_find(list->filter->counter_ids, ((const Span *)row)->lane);
    if (place >= 0)
        list->counter_counts[place] = sum_of(list->counter_counts[place], count);
}

static void add_counters(MetricList *list)
{
    const Filter *filter = list->filter;
    tally_rows(filter, STREAM_COUNTERS, count_points, list);
    for (guint i = 0; i < filter->counter_ids->len; i++) {
        const CounterNameRow *counter =
            capture_counter_name(filter->capture, id_set_at(filter->counter_ids, i));
        if (list->counter_counts[i] > 0 && *counter->name)
            TABLE_ADD_CHILD(list->table, row_of_process(list, counter->process_id),
                            cell_text(counter->name), cell_text("counter"),
                            cell_integer(list->counter_counts[i]), cell_null(), cell_integer(0),
                            cell_integer(counter->process_id));
    }
}

static Table *run(const Filter *filter, G_GNUC_UNUSED GError **error)
{
    g_autofree int *process_rows = g_new0(int, filter->process_ids->len);
    g_autofree int64_t *counter_counts = g_new0(int64_t, filter->counter_ids->len);
    MetricList list = {filter, TABLE_NEW(columns), process_rows, counter_counts};
    FrameSet frames = frame_set_choose(filter, NULL);
    add_groups(&list, STREAM_TITLE_FRAMES, "event", frames.pattern);
    add_groups(&list, STREAM_EVENTS, "event", frames.pattern);
    add_groups(&list, STREAM_GPU_EVENTS, gpu_element_kind(STREAM_GPU_EVENTS), NULL);
    add_groups(&list, STREAM_GPU_WORK, gpu_element_kind(STREAM_GPU_WORK), NULL);
    add_counters(&list);
    if (list.table->row_count == 0)
        table_note(list.table, "The visible processes have no events or counters; a program "
                               "reports them with PIXBeginEvent and PIXReportCounter.");
    return list.table;
}

const View metrics_view = {
    .name = "metrics", .summary = "The events and counters that can be graphed", .run = run};

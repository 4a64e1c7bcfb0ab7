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

typedef struct Listing {
    const Filter *filter;
    Table *table;
    int *process_rows;       /* each visible process's row of the table, plus one */
    int64_t *counter_counts; /* values of each counter in filter->counter_ids */
} Listing;

/* Adds the process's row when its first metric needs it. */
static int row_of_process(const Listing *listing, int64_t process_id)
{
    int place = id_set_find(listing->filter->process_ids, process_id);
    if (place < 0)
        return TABLE_ROOT;
    if (!listing->process_rows[place])
        listing->process_rows[place] =
            1 + TABLE_ADD(listing->table, cell_text(label_process(listing->filter, process_id)),
                          cell_text("process"), cell_null(), cell_null(), cell_null(),
                          cell_integer(process_id));
    return listing->process_rows[place] - 1;
}

static int compare_groups(const void *left, const void *right, void *capture)
{
    const EventGroup *a = left, *b = right;
    if (a->owner_id == b->owner_id)
        return (a->duration_ns < b->duration_ns) - (a->duration_ns > b->duration_ns);
    int titles = !capture_process(capture, a->owner_id)->is_title -
                 !capture_process(capture, b->owner_id)->is_title;
    return titles ? titles : (a->owner_id > b->owner_id) - (a->owner_id < b->owner_id);
}

static void add_groups(const Listing *listing, const Selection *selection, const char *kind,
                       const char *frame_format)
{
    const Filter *filter = listing->filter;
    g_autoptr(GArray) groups = event_groups_of(filter, selection, 0);
    g_array_sort_with_data(groups, compare_groups, filter->capture);
    for (guint i = 0; i < groups->len; i++) {
        const EventGroup *group = &g_array_index(groups, EventGroup, i);
        bool is_gpu_instant = selection->kind == STREAM_GPU_EVENTS && group->duration_ns == 0;
        if (!group->format || !*group->format || is_gpu_instant)
            continue;
        bool is_frame = g_strcmp0(group->format, frame_format) == 0 &&
                        capture_process(filter->capture, group->owner_id)->is_title;
        TABLE_ADD_CHILD(listing->table, row_of_process(listing, group->owner_id),
                        cell_text(group->format), cell_text(kind), cell_integer(group->count),
                        cell_integer(group->duration_ns), cell_integer(is_frame),
                        cell_integer(group->owner_id));
    }
}

static void add_events(const Listing *listing)
{
    const Filter *filter = listing->filter;
    FrameSet frames = frame_set_choose(filter, NULL);
    g_autoptr(GArray) queues = filter_visible_rows(filter, STREAM_GPU_QUEUES);
    const Selection on_threads[] = {filter_selection(filter, STREAM_GPU_FRAMES),
                                    filter_selection(filter, STREAM_EVENTS)};
    const Selection on_queues[] = {filter_lane_selection(filter, STREAM_GPU_EVENTS, queues),
                                   filter_lane_selection(filter, STREAM_GPU_WORK, queues)};
    for (size_t i = 0; i < G_N_ELEMENTS(on_threads); i++)
        add_groups(listing, &on_threads[i], "event", frames.pattern);
    for (size_t i = 0; i < G_N_ELEMENTS(on_queues); i++)
        add_groups(listing, &on_queues[i], gpu_element_kind(on_queues[i].kind), NULL);
}

static void count_points(const void *row, int64_t count, G_GNUC_UNUSED int64_t busy_ns,
                         void *context)
{
    const Listing *listing = context;
    int place = id_set_find(listing->filter->counter_ids, ((const Span *)row)->lane);
    if (place >= 0)
        listing->counter_counts[place] = sum_of(listing->counter_counts[place], count);
}

static void add_counters(Listing *listing)
{
    const Filter *filter = listing->filter;
    tally_rows(filter, STREAM_COUNTERS, count_points, listing);
    for (guint i = 0; i < filter->counter_ids->len; i++) {
        const CounterNameRow *counter =
            capture_counter_name(filter->capture, id_set_at(filter->counter_ids, i));
        if (listing->counter_counts[i] > 0 && *counter->name)
            TABLE_ADD_CHILD(listing->table, row_of_process(listing, counter->process_id),
                            cell_text(counter->name), cell_text("counter"),
                            cell_integer(listing->counter_counts[i]), cell_null(), cell_integer(0),
                            cell_integer(counter->process_id));
    }
}

static Table *run(const Filter *filter, G_GNUC_UNUSED GError **error)
{
    g_autofree int *process_rows = g_new0(int, filter->process_ids->len);
    g_autofree int64_t *counter_counts = g_new0(int64_t, filter->counter_ids->len);
    Listing listing = {filter, TABLE_NEW(columns), process_rows, counter_counts};
    add_events(&listing);
    add_counters(&listing);
    if (listing.table->row_count == 0)
        table_note(listing.table, "The visible processes have no events or counters; a program "
                                  "reports them with PIXBeginEvent and PIXReportCounter.");
    return listing.table;
}

const View metrics_view = {
    .name = "metrics", .summary = "The events and counters that can be graphed", .run = run};

/* GPU Order: each queue's batches and their events, nested, in the order in which the GPU ran them.
 * A queue's label holds its batches. A label that crosses batches is listed in its first. */
#include "analysis/events/event.h"
#include "analysis/gpu/gpu.h"
#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/pattern.h"
#include "analysis/query/view.h"

#define ROW_LIMIT 20000

static const Column columns[] = {
    {"name", "GPU event", COLUMN_TEXT, COLUMN_SHOWN},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"self", "Self", COLUMN_DURATION, COLUMN_SHOWN},
    {"latency", "Latency", COLUMN_DURATION, COLUMN_SHOWN},
    {"thread", "Submitted by", COLUMN_TEXT, COLUMN_SHOWN},
    GPU_LINK_COLUMNS,
};

/* A row of the table that others can go under. */
typedef struct Holder {
    int row;
    int outer; /* the index of the enclosing queue label's holder, or of the queue's */
    int64_t end_ns;
    int64_t work_id;
} Holder;

typedef struct Order {
    const Filter *filter;
    Table *table;
    GArray *holders;    /* the first stands for none */
    GHashTable *places; /* indexes of `holders`, by id_key(stream, id) */
    GString *name;
} Order;

static Holder *holder_at(const Order *order, int place)
{
    return &g_array_index(order->holders, Holder, place);
}

static int place_of(const Order *order, StreamKind kind, int64_t id)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(order->places, id_key(kind, id)));
}

static int hold(Order *order, StreamKind kind, int64_t id, Holder holder)
{
    g_hash_table_insert(order->places, id_key(kind, id), GINT_TO_POINTER(order->holders->len));
    g_array_append_val(order->holders, holder);
    return (int)order->holders->len - 1;
}

/* The innermost of the queue's labels that holds the span; or else the queue itself. */
static int top_of(Order *order, const Span *span)
{
    int place = place_of(order, STREAM_GPU_QUEUES, span->lane);
    if (!place) {
        int row = TABLE_ADD(order->table, cell_text(gpu_queue_label(order->filter, span->lane)),
                            cell_text("queue"));
        return hold(order, STREAM_GPU_QUEUES, span->lane, (Holder){row, .end_ns = INT64_MAX});
    }
    while (holder_at(order, place)->end_ns < span_end_ns(span))
        place = holder_at(order, place)->outer;
    g_hash_table_insert(order->places, id_key(STREAM_GPU_QUEUES, span->lane),
                        GINT_TO_POINTER(place));
    return place;
}

static void add_work(Order *order, const GpuWorkRow *work)
{
    const Filter *filter = order->filter;
    const EventRow *event = &work->event;
    int parent = top_of(order, &event->span);
    int row = TABLE_ADD_CHILD(order->table, holder_at(order, parent)->row,
                              cell_text(event_name(filter->capture, event, order->name)),
                              cell_text("batch"), cell_time(filter, event->span.start_ns),
                              cell_integer(event->span.duration_ns),
                              cell_integer(event_self_ns(event)), cell_integer(work->latency_ns),
                              cell_text(label_thread(filter, work->submit_thread_id)),
                              GPU_LINK_CELLS(STREAM_GPU_WORK, event));
    hold(order, STREAM_GPU_WORK, event->id, (Holder){.row = row});
}

static int parent_of(Order *order, const GpuEventRow *region)
{
    int parent = place_of(order, STREAM_GPU_EVENTS, region->parent_id);
    if (region->kind == GPU_EVENT_QUEUE_LABEL)
        return top_of(order, &region->event.span);
    if (parent && region->work_id && holder_at(order, parent)->work_id == region->work_id)
        return parent;
    parent = place_of(order, STREAM_GPU_WORK, region->work_id);
    return parent ? parent : top_of(order, &region->event.span);
}

static void add_event(Order *order, const GpuEventRow *region)
{
    const Filter *filter = order->filter;
    const EventRow *event = &region->event;
    int parent = parent_of(order, region);
    int row = TABLE_ADD_CHILD(
        order->table, holder_at(order, parent)->row,
        cell_text(event_name(filter->capture, event, order->name)),
        cell_text(gpu_event_kind_name(region->kind)), cell_time(filter, event->span.start_ns),
        cell_integer(event->span.duration_ns), cell_integer(event_self_ns(event)), cell_null(),
        cell_null(), GPU_LINK_CELLS(STREAM_GPU_EVENTS, event));
    if (region->kind == GPU_EVENT_QUEUE_LABEL)
        hold(order, STREAM_GPU_QUEUES, event->span.lane,
             (Holder){row, parent, .end_ns = span_end_ns(&event->span)});
    else
        hold(order, STREAM_GPU_EVENTS, event->id, (Holder){row, .work_id = region->work_id});
}

static bool comes_first(const GpuEventRow *region, const GpuWorkRow *work)
{
    int64_t later_ns = work->event.span.start_ns - region->event.span.start_ns;
    return later_ns ? later_ns > 0 : region->kind == GPU_EVENT_QUEUE_LABEL || !region->work_id;
}

static bool is_wanted(Order *order, const EventRow *event, const char *text)
{
    return !text || text_holds(event_name(order->filter->capture, event, order->name), text);
}

/* Lists from `from_ns` on; with `text`, only the names that hold it. `end_ns` is where the limit
 * cut the list, or INT64_MAX. */
static Table *list_from(const Filter *filter, int64_t from_ns, const char *text, int64_t *end_ns)
{
    Selection of_batches = filter_selection(filter, STREAM_GPU_WORK);
    Selection of_regions = filter_selection(filter, STREAM_GPU_EVENTS);
    of_batches.from_ns = of_regions.from_ns = from_ns;
    g_autoptr(Scan) batches = scan_new(filter->capture, &of_batches);
    g_autoptr(Scan) regions = scan_new(filter->capture, &of_regions);
    g_autoptr(GArray) holders = g_array_new(FALSE, TRUE, sizeof(Holder));
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    Order order = {filter, TABLE_NEW(columns), g_array_set_size(holders, 1), places, name};
    order.table->is_tree = true;

    const GpuWorkRow *work = scan_next(batches);
    const GpuEventRow *region = scan_next(regions);
    while ((work || region) && order.table->row_count < ROW_LIMIT && !filter_cancelled(filter)) {
        if (region && (!work || comes_first(region, work))) {
            if (is_wanted(&order, &region->event, text))
                add_event(&order, region);
            region = scan_next(regions);
        } else {
            if (is_wanted(&order, &work->event, text))
                add_work(&order, work);
            work = scan_next(batches);
        }
    }
    *end_ns = MIN(work ? work->event.span.start_ns : INT64_MAX,
                  region ? region->event.span.start_ns : INT64_MAX);
    return order.table;
}

static Table *run(const Filter *filter, GError **error)
{
    const char *text = filter_text(filter, "match");
    int64_t from_ns = filter->from_ns, end_ns;
    int64_t opened_ns = filter->origin_ns + filter_number(filter, "open-to");
    Table *table = list_from(filter, from_ns, NULL, &end_ns);
    bool starts_late = !text && opened_ns >= end_ns && opened_ns <= filter->to_ns;
    if (starts_late || (text && end_ns < INT64_MAX)) {
        table_free(table);
        from_ns = starts_late ? opened_ns : from_ns;
        table = list_from(filter, from_ns, text, &end_ns);
    }
    table_sort(table, NULL, error);
    if (starts_late)
        table_note(table, "The list starts at %s.", label_time(filter, from_ns));
    if (end_ns < INT64_MAX)
        table_note(table, "The list ends at %s; choose a shorter range.",
                   label_time(filter, end_ns));
    return view_explain_absence(filter, STREAM_GPU_WORK, table);
}

static const Parameter parameters[] = {
    {"open-to", PARAMETER_DURATION, "List what starts at this time, however late"}, {0}};

const View gpu_order_view = {.name = "gpu-order",
                             .summary = "GPU Order: each queue's batches and events, nested",
                             .parameters = parameters,
                             .text_row_limit = 100,
                             .run = run};

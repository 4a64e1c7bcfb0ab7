/* The cut rows of a lane nest, so the lane is read once, in the stretches between their ends. */
#include "store/write/cut_spans.h"

#include "store/read/scan.h"
#include "store/streams/rows_gpu.h"
#include "store/streams/rows_lanes.h"
#include "store/write/event_lane.h"

typedef struct Stretch {
    Span span;
    int64_t busy_ns[EVENT_DEPTH_LIMIT + 1]; /* in rows of each depth */
} Stretch;

static int64_t overlap_ns(const Span *a, const Span *b)
{
    return MAX(MIN(span_end_ns(a), span_end_ns(b)) - MAX(a->start_ns, b->start_ns), 0);
}

static bool is_depth(int64_t depth)
{
    return depth >= 0 && depth < EVENT_DEPTH_LIMIT;
}

static bool add_total(const EventTotal *total, void *context)
{
    Stretch *stretch = context;
    if (!is_depth(total->longest.depth))
        return true;
    int64_t *busy_ns = &stretch->busy_ns[total->longest.depth];
    int64_t more_ns =
        total->count > 1 ? total->duration_ns : overlap_ns(&total->span, &stretch->span);
    *busy_ns += CLAMP(more_ns, 0, stretch->span.duration_ns - *busy_ns);
    return true;
}

static Selection select_span(StreamKind kind, const Span *span)
{
    return (Selection){kind, span->start_ns, span_end_ns(span), &span->lane, 1, 0};
}

static int64_t off_core_ns(Capture *capture, const Span *span)
{
    Selection selection = select_span(STREAM_THREAD_STATES, span);
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    int64_t sum_ns = 0;
    for (const ThreadStateRow *row; (row = scan_next(scan));) {
        if (row->state != THREAD_RUNNING)
            sum_ns = MIN(sum_ns + overlap_ns(&row->span, span), span->duration_ns);
    }
    return sum_ns;
}

static void measure_stretch(Capture *capture, StreamKind kind, Span span, EventRow **rows,
                            size_t count)
{
    bool is_needed = false;
    for (size_t i = 0; i < count; i++)
        is_needed |= overlap_ns(&rows[i]->span, &span) > 0;
    if (!is_needed)
        return;
    g_autofree Stretch *stretch = g_new0(Stretch, 1);
    stretch->span = span;
    Selection selection = select_span(kind, &span);
    scan_event_totals(capture, &selection, add_total, stretch);
    for (size_t i = 0; i < count; i++) {
        if (is_depth(rows[i]->depth) && overlap_ns(&rows[i]->span, &span))
            stretch->busy_ns[rows[i]->depth] = span.duration_ns;
    }
    bool is_on_thread = lane_dictionary(stream_lane_id(kind, span.lane)) == STREAM_THREADS;
    int64_t stall_ns = is_on_thread ? off_core_ns(capture, &span) : 0;
    for (size_t i = 0; i < count; i++) {
        if (!overlap_ns(&rows[i]->span, &span))
            continue;
        rows[i]->stall_ns += stall_ns;
        rows[i]->children_ns += is_depth(rows[i]->depth) ? stretch->busy_ns[rows[i]->depth + 1] : 0;
    }
}

static int compare_times(const void *first, const void *second)
{
    return COMPARE(*(const int64_t *)first, *(const int64_t *)second);
}

static void measure_lane(Capture *capture, StreamKind kind, EventRow **rows, size_t count)
{
    g_autofree int64_t *edges_ns = g_new(int64_t, 2 * count);
    for (size_t i = 0; i < count; i++) {
        rows[i]->stall_ns = rows[i]->children_ns = 0;
        edges_ns[2 * i] = rows[i]->span.start_ns;
        edges_ns[2 * i + 1] = span_end_ns(&rows[i]->span);
    }
    qsort(edges_ns, 2 * count, sizeof *edges_ns, compare_times);
    for (size_t i = 1; i < 2 * count; i++) {
        Span span = {rows[0]->span.lane, edges_ns[i - 1], edges_ns[i] - edges_ns[i - 1]};
        if (span.duration_ns > 0)
            measure_stretch(capture, kind, span, rows, count);
    }
}

/* A batch's children are the regions of its commands, which are rows of another stream. */
static void measure_batch(Capture *capture, EventRow *batch)
{
    Selection selection = select_span(STREAM_GPU_EVENTS, &batch->span);
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    Span rest = batch->span;
    batch->children_ns = 0;
    for (const GpuEventRow *region; (region = scan_next(scan));) {
        int64_t covered_ns = overlap_ns(&region->event.span, &rest);
        if (region->kind == GPU_EVENT_QUEUE_LABEL || covered_ns == 0)
            continue;
        batch->children_ns += covered_ns;
        rest.start_ns = MAX(rest.start_ns, region->event.span.start_ns) + covered_ns;
        rest.duration_ns = span_end_ns(&batch->span) - rest.start_ns;
    }
}

static int compare_lanes(const void *first, const void *second)
{
    return COMPARE((*(Span *const *)first)->lane, (*(Span *const *)second)->lane);
}

void cut_spans_measure(Capture *capture, StreamKind kind, GPtrArray *rows)
{
    if (kind == STREAM_GPU_WORK) {
        for (guint i = 0; i < rows->len; i++)
            measure_batch(capture, rows->pdata[i]);
        return;
    }
    g_ptr_array_sort(rows, compare_lanes);
    EventRow **all = (EventRow **)rows->pdata;
    for (size_t first = 0, end = 0; first < rows->len; first = end) {
        while (end < rows->len && all[end]->span.lane == all[first]->span.lane)
            end++;
        /* Only a damaged file has more on a lane than are open at two instants. */
        measure_lane(capture, kind, all + first, MIN(end - first, 2 * EVENT_DEPTH_LIMIT));
    }
}

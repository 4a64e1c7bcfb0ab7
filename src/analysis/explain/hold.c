#include "analysis/explain/hold.h"

#include "analysis/events/event.h"
#include "analysis/gpu/gpu.h"
#include "analysis/query/label.h"
#include "base/duration.h"
#include "store/streams/rows_io.h"

/* A fence's row lies at the end of its wait, so a wait that ends later than this is not seen. */
#define FENCE_REACH_NS (100 * MILLISECOND_NS)

static void add_file_operations(GArray *holds, const Filter *filter, const Span *span)
{
    Selection selection = selection_of_span(STREAM_FILE_IO, span);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const FileIoRow *row; (row = scan_next(scan));) {
        Hold hold = {.span = row->span,
                     .operation = label_printf(filter, "%s %s %s",
                                               *row->call ? row->call : file_op_name(row->op),
                                               g_str_equal(row->call, "page fault") ? "in" : "of",
                                               *row->path ? row->path : "an unknown file"),
                     .only_while_waiting = row->ring_id != 0,
                     .stack_id = row->stack_id};
        g_array_append_val(holds, hold);
    }
}

static void add_fence_waits(GArray *holds, Capture *capture, const Span *span)
{
    Span reach = {capture_thread(capture, span->lane)->process_id, span->start_ns,
                  span->duration_ns + FENCE_REACH_NS};
    Selection selection = selection_of_span(STREAM_LINKS, &reach);
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    for (const LinkRow *link; (link = scan_next(scan));) {
        if (link->kind != LINK_FENCE || link->to_lane_id != span->lane ||
            link->wait_ns <= link->span.duration_ns || link->wait_ns > span_end_ns(&link->span))
            continue;
        Hold hold = {.span = {span->lane, span_end_ns(&link->span) - link->wait_ns, link->wait_ns},
                     .work_id = link->from_event_id,
                     .signal_ns = link->span.start_ns};
        g_array_append_val(holds, hold);
    }
}

/* Of the fences of one wait, the last to be signalled ended it. */
static int compare_holds(const void *first, const void *second)
{
    const Hold *a = first, *b = second;
    return COMPARE(a->span.start_ns, b->span.start_ns) ?: COMPARE(b->signal_ns, a->signal_ns);
}

GArray *holds_new(const Filter *filter, const Span *span)
{
    GArray *holds = g_array_new(FALSE, FALSE, sizeof(Hold));
    add_file_operations(holds, filter, span);
    add_fence_waits(holds, filter->capture, span);
    g_array_sort(holds, compare_holds);
    return holds;
}

/* The last thing that a batch had to wait for. */
typedef struct Release {
    int64_t time_ns;
    int64_t work_id;
    int64_t thread_id;
} Release;

static void offer_release(Release *last, Release release, const GpuWorkRow *work)
{
    if (release.time_ns > last->time_ns && release.time_ns <= work->event.span.start_ns)
        *last = release;
}

static Release release_of(Capture *capture, const GpuWorkRow *work)
{
    const Span *span = &work->event.span;
    Release last = {CLAMP(gpu_work_submit_ns(work), 0, span->start_ns), 0, work->submit_thread_id};
    Span queued = {span->lane, last.time_ns, span->start_ns - last.time_ns};
    Selection selection = selection_of_span(STREAM_GPU_WORK, &queued);
    g_autoptr(Scan) earlier = scan_new(capture, &selection);
    for (const EventRow *other; (other = scan_next(earlier));) {
        if (other->id != work->event.id)
            offer_release(&last, (Release){span_end_ns(&other->span), other->id, 0}, work);
    }
    queued.lane = capture_gpu_queue(capture, span->lane)->process_id;
    selection = selection_of_span(STREAM_LINKS, &queued);
    g_autoptr(Scan) links = scan_new(capture, &selection);
    for (const LinkRow *link; (link = scan_next(links));) {
        if (link->kind == LINK_FENCE && link->to_event_id == work->event.id)
            offer_release(&last,
                          (Release){link->span.start_ns, link->from_event_id,
                                    lane_row_id(STREAM_THREADS, link->from_lane_id)},
                          work);
    }
    return last;
}

/* Takes the part from `start_ns` on off the end of `rest`. */
static void add_stretch(GArray *stretches, Span *rest, int64_t start_ns, GpuStretch stretch)
{
    stretch.span.start_ns = CLAMP(start_ns, rest->start_ns, span_end_ns(rest));
    stretch.span.duration_ns = span_end_ns(rest) - stretch.span.start_ns;
    rest->duration_ns -= stretch.span.duration_ns;
    if (stretch.span.duration_ns > 0)
        g_array_append_val(stretches, stretch);
}

GArray *gpu_stretches_new(Capture *capture, int64_t work_id, const Span *span)
{
    static const GpuStretch handover = {.kind = STRETCH_OF_HANDOVER};
    GArray *stretches = g_array_new(FALSE, FALSE, sizeof(GpuStretch));
    Span rest = *span;
    Release release = {.work_id = work_id};
    GpuWorkRow work;
    /* The count ends a circle of links in a damaged file. */
    for (int64_t left = capture_row_count(capture, STREAM_GPU_WORK);
         left > 0 && rest.duration_ns > 0 && release.work_id &&
         nested_row_find(capture, STREAM_GPU_WORK, release.work_id, &work, sizeof work);
         left--) {
        add_stretch(stretches, &rest, span_end_ns(&work.event.span), handover);
        add_stretch(stretches, &rest, work.event.span.start_ns,
                    (GpuStretch){{.lane = work.event.span.lane}, STRETCH_OF_WORK, work.event});
        release = release_of(capture, &work);
        add_stretch(stretches, &rest, release.time_ns, handover);
    }
    add_stretch(stretches, &rest, 0,
                release.thread_id
                    ? (GpuStretch){.span.lane = release.thread_id, .kind = STRETCH_OF_THREAD}
                    : handover);
    return stretches;
}

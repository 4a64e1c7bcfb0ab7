/* The arrows that meet a queue. A box is one arrow, from its start to its end, and its subject's
 * thread is the lane at the other end. Where there are too many to tell apart, there are none. */
#include "analysis/gpu/gpu.h"
#include "analysis/timeline/gpu.h"
#include "analysis/timeline/tracks.h"

#define ARROW_LIMIT 512

/* The rows; those of links are one more than their FenceLinkKind. */
#define SUBMIT_ROW 0

static void add_arrow(Track *track, int64_t queue_id, int row, Span span, int64_t other_lane)
{
    strip_append(track_strip(track, queue_id, row),
                 &(Box){.start_ns = span.start_ns,
                        .end_ns = span_end_ns(&span),
                        .count = 1,
                        .subject = {.span = span, .thread_id = other_lane}});
}

static bool is_sparse(Capture *capture, const Selection *selection, int limit)
{
    g_autoptr(Scan) scan = scan_new(capture, selection);
    while (limit >= 0 && scan_next(scan))
        limit--;
    return limit >= 0;
}

static void add_submits(Track *track)
{
    Selection selection = track_selection(track, STREAM_GPU_WORK);
    if (!is_sparse(track->filter->capture, &selection, ARROW_LIMIT))
        return;
    g_autoptr(Scan) scan = scan_new(track->filter->capture, &selection);
    for (const GpuWorkRow *work; (work = scan_next(scan));) {
        const Span *span = &work->event.span;
        int64_t latency_ns = CLAMP(work->latency_ns, 0, span->start_ns);
        add_arrow(track, span->lane, SUBMIT_ROW, (Span){0, span->start_ns - latency_ns, latency_ns},
                  work->submit_thread_id);
    }
}

/* Only those that held something up, and wakes that the title reported or polled for. */
static void add_links(Track *track)
{
    const Filter *filter = track->filter;
    Selection selection = gpu_selection(filter, STREAM_FENCE_LINKS, filter->process_ids);
    if (!is_sparse(filter->capture, &selection, 4 * ARROW_LIMIT))
        return;
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const FenceLinkRow *link; (link = scan_next(scan));) {
        bool wakes_thread = link->kind == FENCE_LINK_QUEUE_THREAD;
        int64_t queue_id = wakes_thread ? link->signal_queue_id : link->wake_queue_id;
        int64_t other_lane = wakes_thread                           ? link->wake_thread_id
                             : link->kind == FENCE_LINK_QUEUE_QUEUE ? link->signal_queue_id
                                                                    : link->signal_thread_id;
        if ((uint64_t)link->kind <= FENCE_LINK_THREAD_QUEUE && id_set_has(track->lanes, queue_id) &&
            (fence_link_held_ns(link) > 0 || link->wait_ns == 0))
            add_arrow(track, queue_id, 1 + (int)link->kind, link->span, other_lane);
    }
}

static void collect(Track *track)
{
    add_submits(track);
    add_links(track);
}

const TrackKind gpu_arrows_track = {collect, NULL, NULL};

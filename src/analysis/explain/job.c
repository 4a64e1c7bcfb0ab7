#include "analysis/explain/job.h"

#include "analysis/events/fiber.h"
#include "analysis/events/flow.h"

/* The lane of the last fiber that the thread ran in `span`, or 0. */
static int64_t last_fiber_lane(Capture *capture, const Span *span)
{
    Selection selection = selection_of_span(STREAM_THREAD_FIBERS, span);
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    int64_t lane_id = 0;
    for (const ThreadFiberRow *run; (run = scan_next(scan));)
        lane_id = run->fiber_lane_id;
    return lane_id;
}

/* The last flow that came into the waker, or into its last fiber, during the wait. */
static bool find_last_flow(Capture *capture, const Span *on_waker, LinkRow *last)
{
    /* The run that starts at the wake is that of a waiter which is itself a fiber. */
    int64_t fiber_lane_id = last_fiber_lane(
        capture, &(Span){on_waker->lane, on_waker->start_ns, MAX(on_waker->duration_ns - 1, 0)});
    Span on_process = *on_waker;
    on_process.lane = capture_thread(capture, on_waker->lane)->process_id;
    Selection selection = selection_of_span(STREAM_LINKS, &on_process);
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    *last = (LinkRow){0};
    for (const LinkRow *link; (link = scan_next(scan));) {
        int64_t in_ns = span_end_ns(&link->span);
        if (link->kind == LINK_FLOW && in_ns <= selection.to_ns &&
            in_ns >= span_end_ns(&last->span) &&
            (link->to_lane_id == on_waker->lane || link->to_lane_id == fiber_lane_id))
            *last = *link;
    }
    return last->kind == LINK_FLOW;
}

static bool take_event(Scan *scan, Job *job)
{
    const EventRow *event = scan ? scan_next(scan) : NULL;
    if (event) {
        job->event = *event;
        job->event.more_arguments = NULL;
    }
    return event;
}

/* A job that was over before the wake counts only if the waiter had queued it. */
static bool find_by_flow(Capture *capture, const Span *wait, int64_t waker_thread_id, Job *job)
{
    LinkRow flow;
    if (!find_last_flow(capture, &(Span){waker_thread_id, wait->start_ns, wait->duration_ns},
                        &flow))
        return false;
    g_autoptr(Scan) scan = flow_event_scan_new(capture, &flow, FLOW_TARGET);
    job->queued = flow.span;
    job->queued.lane = thread_at(capture, flow.to_lane_id, span_end_ns(&flow.span));
    job->source_thread_id = thread_at(capture, flow.from_lane_id, flow.span.start_ns);
    return take_event(scan, job) && job->queued.lane &&
           (span_end_ns(&job->event.span) >= span_end_ns(wait) || flow.from_lane_id == wait->lane ||
            job->source_thread_id == wait->lane);
}

/* The outermost event of the fiber that the waker was running. */
static bool find_by_fiber(Capture *capture, int64_t waker_thread_id, int64_t wake_ns, Job *job)
{
    int64_t lane_id = lane_at(capture, waker_thread_id, wake_ns);
    Selection selection = selection_of_lane(STREAM_EVENTS, &lane_id, wake_ns, wake_ns);
    g_autoptr(Scan) scan = lane_id != waker_thread_id ? scan_new(capture, &selection) : NULL;
    if (!take_event(scan, job))
        return false;
    job->queued = (Span){waker_thread_id, job->event.span.start_ns, 0};
    job->source_thread_id = thread_at(capture, lane_id, job->event.span.start_ns);
    return true;
}

bool job_find(Capture *capture, const Span *wait, int64_t waker_thread_id, Job *job)
{
    if (capture_row_count(capture, STREAM_LINKS) > 0 &&
        find_by_flow(capture, wait, waker_thread_id, job))
        return true;
    /* A fiber that waits is resumed by its own lane's run, which says nothing of a job. */
    return find_by_fiber(capture, waker_thread_id, span_end_ns(wait), job) &&
           job->event.span.lane != wait->lane;
}

#include "analysis/events/fiber.h"

#include "analysis/events/event.h"

/* A field of the last run that holds the moment, or `otherwise`. */
static int64_t run_field_at(Capture *capture, StreamKind kind, size_t offset, int64_t lane,
                            int64_t time_ns, int64_t otherwise)
{
    if (capture_row_count(capture, kind) == 0)
        return otherwise;
    Selection selection = selection_of_lane(kind, &lane, time_ns, time_ns);
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    for (const void *run; (run = scan_next(scan));)
        otherwise = G_STRUCT_MEMBER(const int64_t, run, offset);
    return otherwise;
}

int64_t lane_at(Capture *capture, int64_t thread_id, int64_t time_ns)
{
    return run_field_at(capture, STREAM_THREAD_FIBERS, offsetof(ThreadFiberRow, fiber_lane_id),
                        thread_id, time_ns, thread_id);
}

int64_t thread_at(Capture *capture, int64_t lane_id, int64_t time_ns)
{
    return lane_row_id(STREAM_THREADS, lane_id)
               ?: run_field_at(capture, STREAM_FIBER_RUNS, offsetof(FiberRunRow, thread_id),
                               lane_id, time_ns, 0);
}

void append_thread_spans(GArray *spans, Capture *capture, const Span *span)
{
    if (lane_dictionary(span->lane) != STREAM_LANES) {
        g_array_append_vals(spans, span, 1);
        return;
    }
    Selection selection = selection_of_span(STREAM_FIBER_RUNS, span);
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    for (const FiberRunRow *run; (run = scan_next(scan));) {
        int64_t start_ns = MAX(run->span.start_ns, span->start_ns);
        Span part = {run->thread_id, start_ns,
                     MIN(span_end_ns(&run->span), span_end_ns(span)) - start_ns};
        if (part.duration_ns > 0)
            g_array_append_val(spans, part);
    }
}

bool lane_has_stalls(Capture *capture, int64_t lane_id)
{
    return has_scheduling(capture) && (lane_dictionary(lane_id) != STREAM_LANES ||
                                       !g_str_equal(capture_lane(capture, lane_id).kind, "async"));
}

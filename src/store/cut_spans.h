/* Measures the stall and the children's time of events and calls that lack an end or a beginning.
 * The sums in such a row are those of its whole length, or were never made. */
#pragma once

#include "store/capture.h"

/* Sets `stall_ns` and `children_ns` of each EventRow in `rows` to what `capture` holds within the
 * row's span. The rows need not be in the capture. Reorders `rows`. */
void cut_spans_measure(Capture *capture, StreamKind kind, GPtrArray *rows);

/* A batch of GPU work has no stall, and its children are rows of another stream. */
static inline bool cut_spans_can_measure(StreamKind kind)
{
    return kind == STREAM_EVENTS || kind == STREAM_CALLS || kind == STREAM_GPU_EVENTS ||
           kind == STREAM_GPU_FRAMES;
}

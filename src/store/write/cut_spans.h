/* Measures the stall and the children's time of events and calls that lack an end or a beginning.
 * The sums in such a row are those of its whole length, or were never made. */
#pragma once

#include "store/read/capture.h"

/* Sets `stall_ns` and `children_ns` of each EventRow in `rows` to what `capture` holds within the
 * row's span. `kind` is a stream that nests.
 * The rows need not be in the capture. Reorders `rows`. */
void cut_spans_measure(Capture *capture, StreamKind kind, GPtrArray *rows);

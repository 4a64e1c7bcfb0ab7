/* Which thread ran a lane's work when. Samples and thread states lie on threads, and belong to the
 * fiber that their thread was running. */
#pragma once

#include "analysis/query/filter.h"
#include "store/streams/rows_events.h"

/* The lane that had the thread's events at that moment: its fiber's, or its own. */
int64_t lane_at(Capture *capture, int64_t thread_id, int64_t time_ns);

/* The thread that ran the lane at that moment, or 0. */
int64_t thread_at(Capture *capture, int64_t lane_id, int64_t time_ns);

/* Appends the parts of `span` in which a thread ran its lane, as Spans on those threads, in order.
 * For a thread that is the span itself, and an async lane has none. */
void append_thread_spans(GArray *spans, Capture *capture, const Span *span);

/* Whether it is known when the lane's events were on a core. */
bool lane_has_stalls(Capture *capture, int64_t lane_id);

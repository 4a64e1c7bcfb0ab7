/* The lane, list and Element Details of any stream whose descriptor sets `is_shown`. A span is
 * drawn in the row of its lane that the descriptor's `track` field gives. */
#pragma once

#include "analysis/query/filter.h"

/* The shown stream that follows `kind`, or 0 after the last. Start from 0. */
StreamKind spans_next_stream(StreamKind kind);

/* An id set of the stream's visible lanes, as its rows hold them. */
GArray *spans_visible_lanes(const Filter *filter, StreamKind kind);

/* Tells apart the spans of one lane and one start. */
int64_t span_id(const Schema *schema, const void *row);

/* Replaces the contents of `name`, and returns them. */
const char *span_name(const Filter *filter, const Schema *schema, const void *row, GString *name);

/* A field of the row, in the form that people read. */
Cell span_cell(const Filter *filter, const Schema *schema, const void *row, size_t column);

/* Describes the span that the view "element" is asked for, if there is one. */
bool element_describe_span(Table *table, const Filter *filter, int64_t lane_id, int64_t start_ns,
                           int64_t id);

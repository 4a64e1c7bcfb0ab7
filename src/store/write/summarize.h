/* Merges neighbouring short rows into summaries, the levels of detail of a timeline. */
#pragma once

#include "store/file/row_buffer.h"
#include "store/read/scan.h"

/* A summary of one row. */
static inline Summary summary_of_row(const Schema *schema, const void *row)
{
    const Span *span = row;
    double value = schema->value_column ? ((const Field *)row)[schema->value_column].real : 0;
    return (Summary){*span, 1, span->duration_ns, value, value};
}

/* Fills the empty `summaries` from some buffers of rows (or of summaries with a resolution of
 * `finest_ns`), into whose text they point. Returns their resolution, or 0 if they are too many. */
int64_t summarize(const Schema *schema, const RowBuffer *const *children, size_t child_count,
                  int64_t finest_ns, RowBuffer *summaries);

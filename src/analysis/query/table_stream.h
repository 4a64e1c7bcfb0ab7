/* Lets a view write out its rows as it makes them, so that a long answer takes no memory. */
#pragma once

#include "analysis/query/view.h"
#include "analysis/table/writer.h"

/* A view keeps an answer of up to this many rows in its table. */
#define STREAM_BATCH_ROWS 65536

typedef struct TableStream {
    TableFormat format; /* any but TABLE_AS_DOCUMENT */
    FILE *out;
    TableWriter *writer; /* once a row has been written */
} TableStream;

/* Writes the table's rows, `depth` levels deeper than they lie, and drops them. Every call on a
 * stream has the same table. Returns false once the output has failed. */
bool table_stream_drain(TableStream *stream, Table *table, int depth);

/* Like view_run, and writes the answer to `out`. The table that it returns has only the notes. */
Table *view_write(const View *view, Capture *capture, GHashTable *options,
                  const atomic_bool *cancel, TableFormat format, FILE *out, GError **error);

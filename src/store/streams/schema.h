/* Describes the columns of each stream. A new stream is a row type and one entry in schema.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "store/streams/rows.h"

/* One letter for each column, as stored in every chunk. */
enum {
    CODING_INTEGER = 'i',
    CODING_DELTA = 'd', /* an integer, less the one in the row before */
    CODING_REAL = 'r',
    CODING_TEXT = 't',
    CODING_BLOB = 'b'
};

#define COLUMN_LIMIT 64

/* Any field of any row. */
typedef union __attribute__((may_alias)) Field {
    int64_t integer;
    double real;
    const char *text;
    const Blob *blob;
} Field;

/* What a chunk holds. The values are stored. */
typedef enum ChunkRole {
    ROLE_ROWS,
    ROLE_SUMMARIES,  /* a Summary followed by its longest row */
    ROLE_TOTALS,     /* EventTotal */
    ROLE_UNFINISHED, /* rows whose end had not come */
    ROLE_END,        /* no rows: the recording was finished */
    ROLE_INDEX,      /* ChunkEntry */
    ROLE_COUNT
} ChunkRole;

typedef struct Schema {
    const char *codings;
    size_t width; /* in columns */
    bool timed;
    bool by_epoch;
    bool is_bulky;   /* a row that was found lasts only until the next is looked for */
    bool is_revised; /* a row is replaced often, and deleted by one that has nothing but its id */
    /* Numbers of columns in a timed row; 0 if it has none. */
    size_t id_column;
    size_t track_column;
    size_t value_column;
} Schema;

/* NULL for a kind that this version does not know. */
const Schema *schema_of(int64_t kind);

/* Whether its rows start with an EventRow, and so nest and have totals. */
static inline bool stream_nests(int64_t kind)
{
    return kind == STREAM_EVENTS || kind == STREAM_CALLS || kind == STREAM_GPU_WORK ||
           kind == STREAM_GPU_EVENTS || kind == STREAM_GPU_FRAMES;
}

/* The columns of a chunk of a known kind, or of the index. */
typedef struct Codings {
    char letters[COLUMN_LIMIT + 1];
    size_t width;
    size_t inner_span_column; /* where the row inside a summary or a total starts; else 0 */
} Codings;

Codings schema_codings(StreamKind kind, ChunkRole role);

static inline int64_t row_track(const Schema *schema, const void *row)
{
    return schema->track_column ? ((const Field *)row)[schema->track_column].integer : 0;
}

static inline int64_t row_id(const Schema *schema, const void *row)
{
    return schema->timed && !schema->id_column ? 0
                                               : ((const Field *)row)[schema->id_column].integer;
}

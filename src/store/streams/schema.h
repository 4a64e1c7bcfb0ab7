/* The descriptors of all streams, and the columns of a chunk. */
#pragma once

#include "store/streams/rows.h"

/* One letter for each column, as stored in every chunk. */
enum {
    CODING_INTEGER = 'i',
    CODING_DELTA = 'd', /* an integer, less the one in the row before */
    CODING_REAL = 'r',
    CODING_TEXT = 't',
    CODING_BLOB = 'b'
};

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

/* NULL for a kind that this version does not know. */
const Schema *schema_of(int64_t kind);

/* The known kind that follows `kind`, or 0 after the last. Start from 0. */
StreamKind stream_next(StreamKind kind);

/* The column of the field of that name, or -1. */
int schema_find_field(const Schema *schema, const char *name);

/* An enum's word, or NULL if that is empty. A value past the enum's end is "other". */
const char *field_word(const FieldInfo *field, int64_t value);
#define STREAM_WORD(kind, Row, field, value)                                                       \
    field_word(&schema_of(kind)->fields[offsetof(Row, field) / sizeof(Field)], value)

static inline bool stream_nests(int64_t kind)
{
    return schema_of(kind) && schema_of(kind)->nests;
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

/* The row's id, or 0 if its stream has none. */
static inline int64_t row_key(const Schema *schema, const void *row)
{
    return schema->timed && !schema->key_column ? 0
                                                : ((const Field *)row)[schema->key_column].integer;
}

/* The same, but only an id that a scan can search for. */
static inline int64_t row_id(const Schema *schema, const void *row)
{
    return schema->timed && !schema->id_column ? 0
                                               : ((const Field *)row)[schema->id_column].integer;
}

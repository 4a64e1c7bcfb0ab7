/* Rows of one shape, side by side in memory, with the text and blobs that they own. */
#pragma once

#include <glib.h>

#include "base/compare.h"
#include "store/streams/schema.h"

typedef struct RowBuffer {
    Field *cells;
    size_t width;
    size_t count;
    size_t capacity;
    GStringChunk *texts;
    size_t text_bytes;
} RowBuffer;

static inline void *row_buffer_at(const RowBuffer *buffer, size_t index)
{
    return buffer->cells + index * buffer->width;
}

static inline size_t row_buffer_size_bytes(const RowBuffer *buffer)
{
    return buffer->capacity * buffer->width * sizeof(Field);
}

void row_buffer_grow(RowBuffer *buffer);

/* Returns a new row for the caller to fill. */
static inline void *row_buffer_push(RowBuffer *buffer)
{
    if (buffer->count == buffer->capacity)
        row_buffer_grow(buffer);
    return row_buffer_at(buffer, buffer->count++);
}

/* Appends a copy of a row, with copies of what it points to. */
void *row_buffer_add(RowBuffer *buffer, const char *codings, const void *row);

const Blob *row_buffer_keep_blob(RowBuffer *buffer, const Blob *blob);

/* Orders timed rows by lane, start and id, and dictionaries by id. Equal rows keep their order. */
void row_buffer_sort(RowBuffer *buffer, const Schema *schema);

/* Drops the rows but keeps their memory. */
void row_buffer_empty(RowBuffer *buffer);

/* Drops the rows and their memory. The buffer stays usable. */
void row_buffer_clear(RowBuffer *buffer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RowBuffer, row_buffer_clear)

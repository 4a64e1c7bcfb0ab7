#include "store/row_buffer.h"

#define TEXT_LIMIT_BYTES 65535

void row_buffer_grow(RowBuffer *buffer)
{
    buffer->capacity = MAX(16, buffer->capacity * 2);
    buffer->cells = g_renew(Cell, buffer->cells, buffer->capacity * buffer->width);
}

static const void *keep(RowBuffer *buffer, const void *bytes, size_t size_bytes)
{
    if (!buffer->texts)
        buffer->texts = g_string_chunk_new(1024);
    buffer->text_bytes += size_bytes + 1;
    return g_string_chunk_insert_len(buffer->texts, bytes, size_bytes);
}

const Blob *row_buffer_keep_blob(RowBuffer *buffer, const Blob *blob)
{
    return blob && blob->size_bytes ? keep(buffer, blob, sizeof *blob + blob->size_bytes) : NULL;
}

void *row_buffer_add(RowBuffer *buffer, const char *codings, const void *row)
{
    Cell *cells = row_buffer_push(buffer);
    for (size_t column = 0; column < buffer->width; column++) {
        Cell cell = ((const Cell *)row)[column];
        if (codings[column] == CODING_BLOB)
            cell.blob = row_buffer_keep_blob(buffer, cell.blob);
        else if (codings[column] == CODING_TEXT && cell.text)
            cell.text = keep(buffer, cell.text, strnlen(cell.text, TEXT_LIMIT_BYTES));
        cells[column] = cell;
    }
    return cells;
}

static inline int compare_rows(const void *first, const void *second, void *context)
{
    const Schema *schema = context;
    const Span *a = first;
    const Span *b = second;
    if (schema->timed && a->lane != b->lane)
        return COMPARE(a->lane, b->lane);
    if (schema->timed && a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    return COMPARE(row_id(schema, first), row_id(schema, second));
}

void row_buffer_sort(RowBuffer *buffer, const Schema *schema)
{
    void *context = (void *)schema;
    for (size_t i = 1; i < buffer->count; i++) {
        if (compare_rows(row_buffer_at(buffer, i - 1), row_buffer_at(buffer, i), context) > 0) {
            g_qsort_with_data(buffer->cells, buffer->count, buffer->width * sizeof(Cell),
                              compare_rows, context);
            return;
        }
    }
}

void row_buffer_empty(RowBuffer *buffer)
{
    buffer->count = 0;
    buffer->text_bytes = 0;
    g_clear_pointer(&buffer->texts, g_string_chunk_free);
}

void row_buffer_clear(RowBuffer *buffer)
{
    row_buffer_empty(buffer);
    g_clear_pointer(&buffer->cells, g_free);
    buffer->capacity = 0;
}

#include "store/file/row_buffer.h"

#define TEXT_LIMIT_BYTES 65535

void row_buffer_grow(RowBuffer *buffer)
{
    buffer->capacity = MAX(16, buffer->capacity * 2);
    buffer->cells = g_renew(Field, buffer->cells, buffer->capacity * buffer->width);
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
    Field *cells = row_buffer_push(buffer);
    for (size_t column = 0; column < buffer->width; column++) {
        Field cell = ((const Field *)row)[column];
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

/* Sorts many rows of one lane by start, several times faster than comparing them. Each key has a
 * row's start above its index, and is ordered digit by digit. False if they do not fit. */
static bool sort_by_digits(RowBuffer *buffer)
{
    enum {
        INDEX_BITS = 16,
        DIGIT_BITS = 11,
        DIGIT_COUNT = 1 << DIGIT_BITS
    };
    const size_t count = buffer->count;
    const Span *first = row_buffer_at(buffer, 0);
    int64_t low_ns = first->start_ns, high_ns = low_ns;
    bool is_one_lane = true;
    for (size_t i = 0; i < count; i++) {
        const Span *span = row_buffer_at(buffer, i);
        low_ns = MIN(low_ns, span->start_ns);
        high_ns = MAX(high_ns, span->start_ns);
        is_one_lane &= span->lane == first->lane;
    }
    unsigned key_bits = INDEX_BITS + g_bit_storage((uint64_t)high_ns - low_ns);
    if (count < DIGIT_COUNT || count > 1 << INDEX_BITS || !is_one_lane || key_bits > 64)
        return false;

    g_autofree uint64_t *both = g_new(uint64_t, 2 * count);
    uint64_t *keys = both, *spare = both + count;
    for (size_t i = 0; i < count; i++)
        keys[i] = (uint64_t)(((const Span *)row_buffer_at(buffer, i))->start_ns - low_ns)
                      << INDEX_BITS |
                  i;
    for (unsigned shift = INDEX_BITS; shift < key_bits; shift += DIGIT_BITS) {
        uint32_t places[DIGIT_COUNT + 1] = {0};
        for (size_t i = 0; i < count; i++)
            places[(keys[i] >> shift) % DIGIT_COUNT + 1]++;
        for (size_t digit = 0; digit < DIGIT_COUNT; digit++)
            places[digit + 1] += places[digit];
        for (size_t i = 0; i < count; i++)
            spare[places[(keys[i] >> shift) % DIGIT_COUNT]++] = keys[i];
        spare = keys;
        keys = spare == both ? both + count : both;
    }
    g_autofree Field *unsorted = buffer->cells;
    buffer->cells = g_new(Field, buffer->capacity * buffer->width);
    for (size_t i = 0; i < count; i++)
        memcpy(row_buffer_at(buffer, i), unsorted + keys[i] % (1 << INDEX_BITS) * buffer->width,
               buffer->width * sizeof(Field));
    return true;
}

void row_buffer_sort(RowBuffer *buffer, const Schema *schema)
{
    void *context = (void *)schema;
    for (size_t i = 1; i < buffer->count; i++) {
        if (compare_rows(row_buffer_at(buffer, i - 1), row_buffer_at(buffer, i), context) > 0) {
            if (!schema->timed || schema->id_column || !sort_by_digits(buffer))
                g_qsort_with_data(buffer->cells, buffer->count, buffer->width * sizeof(Field),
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

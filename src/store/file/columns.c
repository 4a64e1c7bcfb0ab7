#include "store/file/columns.h"

#include "store/file/varint.h"

/* Rows are visited once for each column, so they are taken in batches that stay in the L1 cache. */
#define BATCH_ROWS 128
#define CACHE_LINE_CELLS 8

/* One column of one batch of rows. */
typedef struct Strip {
    Field *first;
    Field *end;
    size_t stride;
} Strip;

/* Where a column stands between batches. */
typedef struct Progress {
    size_t offset;
    uint64_t previous;
} Progress;

static Strip strip_of(const RowBuffer *rows, size_t first_row, size_t column)
{
    Field *first = (Field *)row_buffer_at(rows, first_row) + column;
    return (Strip){first, first + MIN(BATCH_ROWS, rows->count - first_row) * rows->width,
                   rows->width};
}

/* It arrives while this one is worked on, a share with each column. */
static inline void prefetch_next_batch(Strip strip, size_t column)
{
    for (size_t cell = 0; cell < BATCH_ROWS; cell += CACHE_LINE_CELLS)
        __builtin_prefetch(strip.end + column * (BATCH_ROWS - 1) + cell);
}

static uint8_t *make_room(ColumnBytes *column, const Progress *progress, size_t more_bytes)
{
    if (progress->offset + more_bytes > column->capacity_bytes) {
        column->capacity_bytes = 2 * (progress->offset + more_bytes);
        column->bytes = g_realloc(column->bytes, column->capacity_bytes);
    }
    return column->bytes + progress->offset;
}

/* Whether each cell is `step` more than the one before. Most columns of a busy stream are, and
 * finding that out takes a fraction of the work of coding them. */
static inline bool is_steady(Strip strip, uint64_t step)
{
    uint64_t expected = strip.first->integer;
    const Field *cell = strip.first;
    for (; cell + 3 * strip.stride < strip.end; cell += 4 * strip.stride, expected += 4 * step) {
        if ((cell[0].integer ^ expected) | (cell[strip.stride].integer ^ (expected + step)) |
            (cell[2 * strip.stride].integer ^ (expected + 2 * step)) |
            (cell[3 * strip.stride].integer ^ (expected + 3 * step)))
            return false;
    }
    return cell >= strip.end;
}

/* Codes a whole batch if that is one byte over and over. */
static inline bool encode_steady(Strip strip, bool delta, ColumnBytes *column, Progress *progress)
{
    uint64_t value = (uint64_t)strip.first->integer - progress->previous;
    bool steady = value == 0 || !delta ? is_steady(strip, 0) : is_steady(strip, value);
    if (value >= 64 || !steady || strip.end != strip.first + BATCH_ROWS * strip.stride)
        return false;
    memset(make_room(column, progress, BATCH_ROWS), 2 * (int)value, BATCH_ROWS);
    progress->offset += BATCH_ROWS;
    progress->previous += delta ? BATCH_ROWS * value : 0;
    column->size_bytes = value ? progress->offset : column->size_bytes;
    return true;
}

G_ALWAYS_INLINE static inline void encode_integers(Strip strip, bool delta, ColumnBytes *column,
                                                   Progress *progress)
{
    if (encode_steady(strip, delta, column, progress))
        return;
    uint8_t *at = make_room(column, progress, BATCH_ROWS * VARINT_LIMIT_BYTES);
    uint64_t previous = progress->previous;
    uint64_t any_bits = 0;
    for (const Field *cell = strip.first; cell < strip.end; cell += strip.stride) {
        uint64_t value = (uint64_t)cell->integer - previous;
        previous = delta ? (uint64_t)cell->integer : 0;
        any_bits |= value;
        at = varint_put(at, (int64_t)value);
    }
    *progress = (Progress){at - column->bytes, previous};
    if (any_bits) {
        while (at[-1] == 0)
            at--;
        column->size_bytes = at - column->bytes;
    }
}

static void encode_bytes(Strip strip, char coding, ColumnBytes *column, Progress *progress)
{
    size_t empty_bytes = coding == CODING_REAL ? 8 : coding == CODING_BLOB ? sizeof(Blob) : 1;
    uint8_t *at = make_room(column, progress, BATCH_ROWS * sizeof(Field));
    if (strip.first->integer == 0 && strip.end == strip.first + BATCH_ROWS * strip.stride &&
        is_steady(strip, 0)) {
        memset(at, 0, BATCH_ROWS * empty_bytes);
        progress->offset += BATCH_ROWS * empty_bytes;
        return;
    }
    for (const Field *cell = strip.first; cell < strip.end; cell += strip.stride) {
        size_t size_bytes = empty_bytes;
        if (cell->integer == 0) {
            memset(at, 0, sizeof(Field));
        } else {
            size_bytes += coding == CODING_BLOB   ? cell->blob->size_bytes
                          : coding == CODING_TEXT ? strlen(cell->text)
                                                  : 0;
            at = make_room(column, progress, size_bytes + BATCH_ROWS * sizeof(Field));
            memcpy(at, coding == CODING_REAL ? (const void *)cell : cell->text, size_bytes);
            column->size_bytes = progress->offset + size_bytes;
        }
        at += size_bytes;
        progress->offset += size_bytes;
    }
}

void columns_encode(const Codings *codings, const RowBuffer *rows, ColumnBytes *columns)
{
    Progress progress[COLUMN_LIMIT] = {0};
    for (size_t i = 0; i < codings->width; i++)
        columns[i].size_bytes = 0;
    for (size_t row = 0; row < rows->count; row += BATCH_ROWS) {
        for (size_t i = 0; i < codings->width; i++) {
            Strip strip = strip_of(rows, row, i);
            prefetch_next_batch(strip, i);
            if (codings->letters[i] == CODING_INTEGER)
                encode_integers(strip, false, &columns[i], &progress[i]);
            else if (codings->letters[i] == CODING_DELTA)
                encode_integers(strip, true, &columns[i], &progress[i]);
            else
                encode_bytes(strip, codings->letters[i], &columns[i], &progress[i]);
        }
    }
}

G_ALWAYS_INLINE static inline void decode_integers(Strip strip, bool delta,
                                                   const ColumnBytes *column, Progress *progress)
{
    const uint8_t *at = column->bytes + progress->offset;
    const uint8_t *end = column->bytes + column->size_bytes;
    uint64_t previous = progress->previous;
    Field *cell = strip.first;
    /* Most columns have one byte for each value. */
    for (; cell < strip.end && at < end && *at < 0x80; cell += strip.stride) {
        uint64_t value = (uint64_t)varint_unzigzag(*at++) + previous;
        previous = delta ? value : 0;
        cell->integer = (int64_t)value;
    }
    for (; cell < strip.end && at < end; cell += strip.stride) {
        uint64_t value = (uint64_t)varint_take(&at, end) + previous;
        previous = delta ? value : 0;
        cell->integer = (int64_t)value;
    }
    for (; cell < strip.end; cell += strip.stride)
        cell->integer = (int64_t)previous;
    *progress = (Progress){at - column->bytes, previous};
}

static bool decode_bytes(Strip strip, char coding, const ColumnBytes *column, Progress *progress)
{
    for (Field *cell = strip.first; cell < strip.end; cell += strip.stride) {
        const uint8_t *at = column->bytes + progress->offset;
        size_t left_bytes = column->size_bytes - progress->offset;
        if (left_bytes == 0) {
            cell->text = coding == CODING_TEXT ? "" : NULL;
            continue;
        }
        size_t size_bytes = sizeof(Field);
        if (coding == CODING_TEXT)
            size_bytes = strnlen((const char *)at, left_bytes) + 1;
        else if (coding == CODING_BLOB && left_bytes >= sizeof(Blob))
            size_bytes = sizeof(Blob) + ((const Blob *)at)->size_bytes;
        if (size_bytes > left_bytes)
            return false;

        if (coding == CODING_REAL)
            memcpy(cell, at, sizeof(Field));
        else
            cell->text = coding == CODING_BLOB && size_bytes == sizeof(Blob) ? NULL : (char *)at;
        progress->offset += size_bytes;
    }
    return true;
}

bool columns_decode(const Codings *codings, const ColumnBytes *columns, RowBuffer *rows)
{
    Progress progress[COLUMN_LIMIT] = {0};
    for (size_t row = 0; row < rows->count; row += BATCH_ROWS) {
        for (size_t i = 0; i < codings->width; i++) {
            Strip strip = strip_of(rows, row, i);
            prefetch_next_batch(strip, i);
            if (codings->letters[i] == CODING_INTEGER)
                decode_integers(strip, false, &columns[i], &progress[i]);
            else if (codings->letters[i] == CODING_DELTA)
                decode_integers(strip, true, &columns[i], &progress[i]);
            else if (!decode_bytes(strip, codings->letters[i], &columns[i], &progress[i]))
                return false;
        }
    }
    return true;
}

/* Turns rows into coded columns and back. A column ends early if the rest of it is zero. */
#pragma once

#include "store/file/row_buffer.h"

typedef struct ColumnBytes {
    uint8_t *bytes;
    size_t size_bytes;
    size_t capacity_bytes;
} ColumnBytes;

/* Fills one element of `columns` for each coding, and reuses their memory. */
void columns_encode(const Codings *codings, const RowBuffer *rows, ColumnBytes *columns);

/* Fills `rows->count` rows, whose text and blobs point into `columns`. False if one is cut short.
 */
bool columns_decode(const Codings *codings, const ColumnBytes *columns, RowBuffer *rows);

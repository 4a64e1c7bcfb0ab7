/* What table_writer.c needs from each of its formats. */
#pragma once

#include "analysis/table/writer.h"

struct TableWriter {
    const Table *table;
    TableFormat format;
    FILE *out;
    int64_t row_count;
    void *state; /* the format's own */
};

typedef struct TableSyntax {
    void (*begin)(TableWriter *writer);
    void (*add)(TableWriter *writer, const Cell *cells, int depth);
    void (*end)(TableWriter *writer);
} TableSyntax;

extern const TableSyntax text_syntax, csv_syntax, json_syntax;

/* The shortest text that reads back as `value`. */
const char *real_format(double value, char buffer[G_ASCII_DTOSTR_BUF_SIZE]);

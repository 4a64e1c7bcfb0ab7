/* Tables as CSV, with the quoting of RFC 4180. */
#include <inttypes.h>
#include <string.h>

#include "analysis/table/format.h"

static void write_text(FILE *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    char first = valid[strspn(valid, " ")];
    bool is_formula = first && strchr("=+-@\t\r\n", first);
    /* Some spreadsheets split at semicolons and tabs, which would start a new cell. */
    bool quoted = strpbrk(valid, "\",;\t\r\n");
    fputs(quoted ? "\"" : "", out);
    fputs(is_formula ? "'" : "", out);
    for (const char *at = valid; *at; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputs(quoted ? "\"" : "", out);
}

static void begin(TableWriter *writer)
{
    const Table *table = writer->table;
    fputs(table->is_tree ? "depth," : "", writer->out);
    for (int i = 0; i < table->column_count; i++) {
        write_text(writer->out, table->columns[i].key);
        fputc(i + 1 < table->column_count ? ',' : '\n', writer->out);
    }
}

static void add(TableWriter *writer, const Cell *cells, int depth)
{
    const Table *table = writer->table;
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (table->is_tree)
        fprintf(writer->out, "%d,", depth);
    for (int i = 0; i < table->column_count; i++) {
        if (cells[i].type == CELL_INTEGER)
            fprintf(writer->out, "%" PRId64, cells[i].integer);
        else if (cells[i].type == CELL_REAL)
            fputs(real_format(cells[i].real, number), writer->out);
        else if (cells[i].type == CELL_TEXT)
            write_text(writer->out, cells[i].text);
        fputc(i + 1 < table->column_count ? ',' : '\n', writer->out);
    }
}

static void end(TableWriter *writer G_GNUC_UNUSED)
{
}

const TableSyntax csv_syntax = {begin, add, end};

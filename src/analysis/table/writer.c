#include "analysis/table/format.h"

static const TableSyntax *const syntaxes[] = {[TABLE_AS_TEXT] = &text_syntax,
                                              [TABLE_AS_CSV] = &csv_syntax,
                                              [TABLE_AS_JSON] = &json_syntax,
                                              [TABLE_AS_DOCUMENT] = &json_syntax};

TableWriter *table_writer_new(const Table *table, TableFormat format, FILE *out)
{
    TableWriter *writer = g_new(TableWriter, 1);
    *writer = (TableWriter){.table = table, .format = format, .out = out};
    syntaxes[format]->begin(writer);
    return writer;
}

void table_writer_add(TableWriter *writer, const Cell *cells, int depth)
{
    syntaxes[writer->format]->add(writer, cells, depth);
    writer->row_count++;
}

void table_writer_finish(TableWriter *writer)
{
    syntaxes[writer->format]->end(writer);
    g_free(writer);
}

void table_write(const Table *table, TableFormat format, FILE *out)
{
    TableWriter *writer = table_writer_new(table, format, out);
    for (int row = 0; row < table->row_count; row++)
        table_writer_add(writer, table_row(table, row), table_depth(table, row));
    table_writer_finish(writer);
}

const char *real_format(double value, char buffer[G_ASCII_DTOSTR_BUF_SIZE])
{
    g_ascii_formatd(buffer, G_ASCII_DTOSTR_BUF_SIZE, "%.15g", value);
    if (g_ascii_strtod(buffer, NULL) == value)
        return buffer;
    return g_ascii_dtostr(buffer, G_ASCII_DTOSTR_BUF_SIZE, value);
}

/* Tables as JSON: the rows alone, or as a document with columns and notes. */
#include <math.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "analysis/table/format.h"

static const char *const kind_names[] = {
    [COLUMN_TEXT] = "text", [COLUMN_COUNT] = "count",     [COLUMN_DURATION] = "duration",
    [COLUMN_TIME] = "time", [COLUMN_PERCENT] = "percent", [COLUMN_REAL] = "real",
    [COLUMN_ID] = "id",     [COLUMN_BYTES] = "bytes",     [COLUMN_FLAG] = "flag",
    [COLUMN_ANY] = "any"};
static const char *const use_names[] = {
    [COLUMN_SHOWN] = "shown", [COLUMN_EXTRA] = "extra", [COLUMN_LINK] = "link"};

static void print(void *out, const char *text, size_t size_bytes)
{
    fwrite_unlocked(text, 1, size_bytes, out);
}

static void write_text(yajl_gen json, const char *text)
{
    g_autofree char *repaired = NULL;
    if (!g_utf8_validate(text, -1, NULL))
        text = repaired = g_utf8_make_valid(text, -1);
    yajl_gen_string(json, (const unsigned char *)text, strlen(text));
}

static void write_cell(yajl_gen json, const Cell *cell)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (cell->type == CELL_INTEGER) {
        yajl_gen_integer(json, cell->integer);
    } else if (cell->type == CELL_REAL && isfinite(cell->real)) {
        real_format(cell->real, number);
        yajl_gen_number(json, number, strlen(number));
    } else if (cell->type == CELL_TEXT) {
        write_text(json, cell->text);
    } else {
        yajl_gen_null(json);
    }
}

static void write_columns(yajl_gen json, const Table *table)
{
    yajl_gen_array_open(json);
    for (const Column *column = table->columns; column < table->columns + table->column_count;
         column++) {
        const char *words[] = {
            "key", column->key,           "title", column->title, "kind", kind_names[column->kind],
            "use", use_names[column->use]};
        yajl_gen_map_open(json);
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
            write_text(json, words[i]);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void begin(TableWriter *writer)
{
    yajl_gen json = writer->state = yajl_gen_alloc(NULL);
    yajl_gen_config(json, yajl_gen_print_callback, print, writer->out);
    if (writer->format == TABLE_AS_DOCUMENT) {
        yajl_gen_map_open(json);
        write_text(json, "columns");
        write_columns(json, writer->table);
        write_text(json, "tree");
        yajl_gen_bool(json, writer->table->is_tree);
        write_text(json, "rows");
    }
    yajl_gen_array_open(json);
}

static void add(TableWriter *writer, const Cell *cells, int depth)
{
    yajl_gen json = writer->state;
    yajl_gen_map_open(json);
    if (writer->table->is_tree) {
        write_text(json, "depth");
        yajl_gen_integer(json, depth);
    }
    for (int i = 0; i < writer->table->column_count; i++) {
        write_text(json, writer->table->columns[i].key);
        write_cell(json, &cells[i]);
    }
    yajl_gen_map_close(json);
}

static void end(TableWriter *writer)
{
    yajl_gen json = writer->state;
    yajl_gen_array_close(json);
    if (writer->format == TABLE_AS_DOCUMENT) {
        write_text(json, "total");
        yajl_gen_integer(json, MAX(writer->table->total_row_count, writer->row_count));
        write_text(json, "notes");
        yajl_gen_array_open(json);
        for (guint i = 0; i < writer->table->notes->len; i++)
            write_text(json, writer->table->notes->pdata[i]);
        yajl_gen_array_close(json);
        yajl_gen_map_close(json);
    }
    yajl_gen_free(json);
    fputc('\n', writer->out);
}

const TableSyntax json_syntax = {begin, add, end};

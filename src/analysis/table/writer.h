/* Writes tables for people, spreadsheets and programs. For memory, use open_memstream. */
#pragma once

#include <stdio.h>

#include "analysis/table/table.h"

typedef enum TableFormat {
    TABLE_AS_TEXT, /* aligned, with units; only the shown columns */
    TABLE_AS_CSV,  /* text that a spreadsheet would run as a formula gets a leading ' */
    TABLE_AS_JSON, /* one array of objects */
    /* For the viewer: {"columns": [{"key", "title", "kind", "use"}], "tree": bool, "rows": as for
     * JSON, "total": the rows before paging, "notes": [text]}. "kind" and "use" are the last words
     * of their enums in lower case. */
    TABLE_AS_DOCUMENT
} TableFormat;

/* All output is valid UTF-8. In CSV and JSON, a tree's rows start with their "depth". Only text
 * and a document have the notes. The caller checks `out` for errors. */
void table_write(const Table *table, TableFormat format, FILE *out);

/* Writes rows as they come, for answers that may not fit in memory. */
typedef struct TableWriter TableWriter;

/* `table` gives the columns, and at the end the notes, and must outlive the writer. */
TableWriter *table_writer_new(const Table *table, TableFormat format, FILE *out);
void table_writer_add(TableWriter *writer, const Cell *cells, int depth);

/* Ends the output, and frees the writer. */
void table_writer_finish(TableWriter *writer);

/* A cell as a terminal shows it: "41.2 ms", "1,024", "12.5%". The caller frees the text. */
char *cell_format(Cell cell, ColumnKind kind);

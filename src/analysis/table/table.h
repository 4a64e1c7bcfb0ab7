/* The answer of a view: typed columns, rows that may form a tree, and notes for the reader. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* How a column's cells are shown. CSV and JSON carry the bare values. */
typedef enum ColumnKind {
    COLUMN_TEXT,
    COLUMN_COUNT,
    COLUMN_DURATION, /* nanoseconds */
    COLUMN_TIME,     /* nanoseconds since the capture's start */
    COLUMN_PERCENT,  /* a real from 0 to 100 */
    COLUMN_REAL,
    COLUMN_ID, /* an integer that names something, such as a tid or a core */
    COLUMN_BYTES,
    COLUMN_FLAG, /* 0 or 1 */
    COLUMN_ANY   /* each cell has a type of its own, as in SQL */
} ColumnKind;

typedef enum ColumnUse {
    COLUMN_SHOWN,
    COLUMN_EXTRA, /* left out of text; the viewer's column chooser offers it */
    COLUMN_LINK   /* for programs only, such as the id that a click selects */
} ColumnUse;

/* Links rely on these keys: process_id, thread_id, event_id, function_id, stack_id, and start with
 * duration for a place on the timeline. A tree has no column "depth", as its writers add one. */
typedef struct Column {
    const char *key; /* its name in CSV, JSON and `sort`; fixed once released */
    const char *title;
    ColumnKind kind;
    ColumnUse use;
} Column;

typedef enum CellType {
    CELL_NULL,
    CELL_INTEGER,
    CELL_REAL,
    CELL_TEXT
} CellType;

typedef struct Cell {
    CellType type;
    union {
        int64_t integer;
        double real;
        const char *text; /* any bytes */
    };
} Cell;

static inline Cell cell_null(void)
{
    return (Cell){.type = CELL_NULL};
}

static inline Cell cell_integer(int64_t value)
{
    return (Cell){.type = CELL_INTEGER, .integer = value};
}

static inline Cell cell_real(double value)
{
    return (Cell){.type = CELL_REAL, .real = value};
}

/* Null for NULL. */
static inline Cell cell_text(const char *text)
{
    return (Cell){.type = text ? CELL_TEXT : CELL_NULL, .text = text};
}

/* Null for 0. */
static inline Cell cell_id(int64_t id)
{
    return id ? cell_integer(id) : cell_null();
}

/* Null for a whole of 0. */
static inline Cell cell_percent(double part, double whole)
{
    return whole > 0 ? cell_real(100 * part / whole) : cell_null();
}

static inline Cell cell_if(bool known, Cell cell)
{
    return known ? cell : cell_null();
}

/* `direction` is 1, or -1 for the largest first. Nulls go last either way. */
int cell_compare(const Cell *a, const Cell *b, int direction);

#define TABLE_ROOT (-1)

/* Read the fields freely; change them through the functions. */
typedef struct Table {
    Column *columns;
    int column_count;
    int row_count;
    int64_t total_row_count; /* before table_page */
    bool is_tree;            /* rows nest, under the first column */
    GPtrArray *notes;        /* sentences for the reader, such as why the table is empty */
    GArray *cells;
    GArray *places;
    GStringChunk *texts;
    GStringChunk *column_texts;
} Table;

/* Copies the columns, with their keys and titles. */
Table *table_new(const Column *columns, int column_count);
#define TABLE_NEW(columns) table_new(columns, G_N_ELEMENTS(columns))
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Copies the cells, with their text; those left out at the end are null. `parent` is an earlier
 * row, which makes the table a tree, or TABLE_ROOT. Returns the new row's number. */
int table_add_row(Table *table, int parent, const Cell *cells, int cell_count);
#define TABLE_ADD_CHILD(table, parent, ...)                                                        \
    table_add_row(table, parent, (const Cell[]){__VA_ARGS__},                                      \
                  sizeof((const Cell[]){__VA_ARGS__}) / sizeof(Cell))
#define TABLE_ADD(table, ...) TABLE_ADD_CHILD(table, TABLE_ROOT, __VA_ARGS__)

/* The columns and the rows of a table that is no tree. */
Table *table_copy_flat(const Table *table);

/* Keeps the columns, the notes and total_row_count. */
void table_drop_rows(Table *table);

void table_set(Table *table, int row, int column, Cell cell);
void table_note(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The row's cells, valid until the table changes. */
const Cell *table_row(const Table *table, int row);
int table_depth(const Table *table, int row);

/* The column's number, or -1. */
int table_find_column(const Table *table, const char *key);

/* Makes the column `key` a COLUMN_EXTRA unless `shown`. */
void table_show_if(Table *table, const char *key, bool shown);

/* The cell under `key`, which must be a column. */
Cell table_cell(const Table *table, int row, const char *key);

/* Sorts siblings by `key`, or from the largest down by "-key", with nulls last and ties as they
 * were. NULL keeps their order. Either way, each row is then followed by its descendants. */
bool table_sort(Table *table, const char *key, GError **error);

/* Whether a text that people can see in the row holds `text`, in any case. */
bool table_row_holds(const Table *table, int row, const char *text);

/* Keeps the rows whose text holds `text` in any case, with their ancestors and descendants. */
void table_match(Table *table, const char *text);

/* Keeps `limit` rows (all for 0) from `offset` on. */
void table_page(Table *table, int64_t offset, int64_t limit);

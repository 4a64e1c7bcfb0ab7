/* The SQL tables. Each stream is one, with the columns that its declaration gives. */
#pragma once

#include "analysis/query/filter.h"

/* What the columns of a table read from. */
typedef struct SqlRow {
    const Filter *filter; /* for its capture and its labels */
    const void *row;      /* of the table's stream, or of its list */
    int64_t depth;        /* in a table of stack entries */
    const StackEntry *entry;
    int64_t parent_id; /* of an event */
    GString *text;     /* scratch, for a cell that has to be composed */
} SqlRow;

typedef enum SqlType {
    SQL_INTEGER,
    SQL_REAL,
    SQL_TEXT,
    SQL_ANY /* each value has its own type; for a computed field that is declared as a BLOB */
} SqlType;

/* What a constraint on a column lets a scan skip. Besides these, equality on any column of a
 * dictionary uses an index. */
typedef enum SqlRole {
    ROLE_NONE,
    ROLE_ID,
    ROLE_PARENT,
    ROLE_START,
    ROLE_END_TIME,
    ROLE_LANE,
    ROLE_OF_LANE, /* its value follows from the lane, as a tid does from a thread id */
    ROLE_DEPTH
} SqlRole;

/* A field of a stream's rows: either stored in a column, or computed by a function. */
typedef struct SqlField {
    const FieldInfo *info;
    size_t column;
    Cell (*compute)(const SqlRow *row);
    SqlRole role;
} SqlField;

typedef struct SqlColumn {
    const char *name;
    SqlType type;
    SqlRole role;
    const char *help;
    bool is_optional; /* zero, or empty text, is NULL */
    int path_length;
    SqlField path[4]; /* each but the last is a reference to the row that has the next */
} SqlColumn;

typedef enum SqlSource {
    SOURCE_DICTIONARY,
    SOURCE_LIST, /* like a dictionary, with rows that `list` makes */
    SOURCE_STACK_ENTRIES,
    SOURCE_TIMED,
    SOURCE_INSTRUCTIONS, /* the row of these two is a Walk */
    SOURCE_ACCESSES
} SqlSource;

typedef struct SqlTable {
    const char *name;
    StreamKind stream;
    /* How many of the stream's columns the layout accounts for. The rest follow the layout, so a
     * field that is added to a stream needs nothing here. */
    size_t covered_width;
    /* Columns, as NAME or NAME=FIELD.FIELD..., each followed by a space. A field may be named
     * without "is_", "_ns" or "_bytes". A final "?" makes zero, or empty text, NULL. */
    const char *layout;
    SqlSource source; /* SOURCE_TIMED follows from the stream */
    GArray *(*list)(Capture *capture);
    bool (*keeps)(const void *row, const void *capture); /* a timed table's rows; NULL for all */
    const SqlColumn *columns; /* made from the above; ends with one that has no name */
} SqlTable;

/* Ends with one that has no name. */
const SqlTable *sql_tables(void);

Cell sql_column_get(const SqlColumn *column, const SqlRow *row);
const char *sql_type_name(SqlType type);

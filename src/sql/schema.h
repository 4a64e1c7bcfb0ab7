/* The description of an SQL table. A new table is one such description in tables.c. */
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
    SQL_TEXT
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

/* `field` is the integer at the column's offset in the row. */
typedef Cell SqlGetter(const SqlRow *row, int64_t field);

typedef struct SqlColumn {
    const char *name;
    SqlType type;
    SqlGetter *get; /* NULL for the field as it is */
    size_t offset;
    SqlRole role;
    const char *help;
} SqlColumn;

typedef enum SqlSource {
    SOURCE_EMPTY,
    SOURCE_DICTIONARY,
    SOURCE_LIST, /* like a dictionary, with rows that `list` makes */
    SOURCE_STACK_ENTRIES,
    SOURCE_TIMED,
    SOURCE_INSTRUCTIONS, /* the row of these two is a Walk */
    SOURCE_ACCESSES
} SqlSource;

typedef struct SqlTable {
    const char *name;
    SqlSource source;
    StreamKind stream;
    StreamKind lane_stream; /* the dictionary that a timed stream's lanes are ids of */
    GArray *(*list)(Capture *capture);
    const SqlColumn *columns; /* ends with one that has no name */
} SqlTable;

/* Ends with one that has no name. */
extern const SqlTable sql_tables[];

Cell sql_column_get(const SqlColumn *column, const SqlRow *row);
const char *sql_type_name(SqlType type);

/* A capture as a read-only SQLite database. docs/sql.md lists its tables. */
#pragma once

#include <stdatomic.h>

#include "analysis/table/writer.h"
#include "store/read/capture.h"

typedef struct Database Database;

/* The capture must outlive it. A query fails soon after `cancel`, which may be NULL, is set. */
Database *database_open(Capture *capture, const atomic_bool *cancel, GError **error);
void database_free(Database *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_free)

/* Runs one statement and writes its rows as they come. */
bool database_write(Database *database, const char *sql, TableFormat format, FILE *out,
                    GError **error);

/* Runs one statement into memory. Past `row_limit` rows, or 64 MB, it stops and adds a note. */
Table *database_query(Database *database, const char *sql, int row_limit, GError **error);

/* A row for each column of each table: table, column, type and help. */
Table *database_schema(void);

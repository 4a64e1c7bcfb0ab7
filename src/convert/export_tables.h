/* The filter's part of the SQL tables, for the exports that are made from them. */
#pragma once

#include <sqlite3.h>

#include "sql/schema.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* Each table is under its name in the schema "main", and as a view in "temp", which a bare name
 * finds first, with only the rows of the range and the visible processes. */
sqlite3 *export_tables_open(const Filter *filter, GError **error);

bool export_hides_processes(const Filter *filter);

/* Whether the filter leaves any time or process out. */
bool export_is_narrowed(const Filter *filter);

/* Reads the rows of a virtual table. These are methods of SQLite's module. */
#pragma once

#include <sqlite3.h>

int cursor_open(sqlite3_vtab *table, sqlite3_vtab_cursor **result);
int cursor_close(sqlite3_vtab_cursor *base);
int cursor_start(sqlite3_vtab_cursor *base, int flags, const char *plan, int value_count,
                 sqlite3_value **values);
int cursor_next(sqlite3_vtab_cursor *base);
int cursor_at_end(sqlite3_vtab_cursor *base);
int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column);
int cursor_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *result);

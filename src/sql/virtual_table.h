/* A described table as SQLite sees it. plan.c chooses how to read it, and cursor.c reads it. */
#pragma once

#include <sqlite3.h>

#include "sql/schema.h"

typedef struct VirtualTable {
    sqlite3_vtab base;
    const SqlTable *schema;
    const Filter *filter;
    GArray *list;        /* the rows of a SOURCE_LIST, made when first needed */
    GHashTable *indexes; /* by column, each made when first needed */
} VirtualTable;

/* Creates every table of sql_tables. Returns an SQLite status. */
int virtual_tables_create(sqlite3 *connection, const Filter *filter);

/* For any table but a timed one, rows have ids from 1 to this, with gaps. */
int64_t virtual_table_first_id(const VirtualTable *table);
int64_t virtual_table_last_id(VirtualTable *table);
const void *virtual_table_find(VirtualTable *table, int64_t id);

/* An id set with at least the rows whose `column` equals `value`; for a timed table, the lanes. */
const GArray *virtual_table_lookup(VirtualTable *table, int column, Cell value);

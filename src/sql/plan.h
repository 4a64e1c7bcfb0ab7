/* Turns a query's constraints into limits on what a cursor reads. The limits may let too much
 * through, since SQLite checks every row again. */
#pragma once

#include "sql/virtual_table.h"

typedef struct Interval {
    int64_t low;
    int64_t high;
} Interval;

typedef struct Limits {
    bool nothing; /* no row can match */
    bool needs_parents;
    Interval of[ROLE_DEPTH + 1]; /* by role; from 0 to TIME_LIMIT_NS unless narrowed */
    const GArray *candidates;    /* an id set of rows, or of a timed table's lanes; NULL for all */
} Limits;

/* SQLite's xBestIndex. */
int plan_choose(sqlite3_vtab *base, sqlite3_index_info *info);

/* Reads what plan_choose passed on to xFilter. */
Limits plan_limits(VirtualTable *table, int flags, const char *plan, int value_count,
                   sqlite3_value **values);

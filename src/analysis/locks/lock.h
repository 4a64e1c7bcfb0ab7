/* What a lock is called, and which locks get a lane. */
#pragma once

#include "analysis/query/filter.h"
#include "store/streams/rows_locks.h"

/* Its variable, or else the place where it was made or first met, or else its address. NULL for the
 * id 0. */
const char *lock_name(const Filter *filter, int64_t lock_id);

/* "mutex", "condition" and so on; NULL for LOCK_NONE. */
const char *lock_kind_name(int64_t kind);

/* Adds, to the table of the view "lanes", the locks that were waited for longest. */
void lanes_add_locks(Table *table, const Filter *filter);

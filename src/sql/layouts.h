/* Which columns each SQL table has, in the notation of SqlTable's `layout`. */
#pragma once

#include "sql/schema.h"

/* The tables whose columns are chosen by hand. Ends with one that has no name. */
extern const SqlTable sql_layouts[];

/* Appends the columns that stand for a stream's fields, from `first_column` on. */
void layout_append_fields(GString *layout, const Schema *schema, size_t first_column);

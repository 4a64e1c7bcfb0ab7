/* The columns of the SQL table of allocations. */
#pragma once

#include "sql/schema.h"

extern const SqlColumn allocations_columns[];

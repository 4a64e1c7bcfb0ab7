/* The columns of the SQL tables of an instruction trace. */
#pragma once

#include "sql/schema.h"

extern const SqlColumn instructions_columns[], memory_accesses_columns[];

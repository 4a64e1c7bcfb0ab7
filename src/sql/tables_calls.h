/* The SQL tables of hooked functions. */
#pragma once

#include "sql/schema.h"

extern const SqlColumn calls_columns[], function_stats_columns[], function_counters_columns[],
    call_paths_columns[], skipped_functions_columns[];

GArray *list_function_stats(Capture *capture);
GArray *list_function_counters(Capture *capture);

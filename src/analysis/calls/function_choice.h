/* Names a function in a table, and finds the one that a view is asked about. */
#pragma once

#include "analysis/query/label.h"

// clang-format off
#define FUNCTION_PARAMETERS \
    {"function", PARAMETER_TEXT, "The function's name or signature"}, \
    {"function-id", PARAMETER_INTEGER, "The same, by function_id"}

/* These end the columns of a table of functions. */
#define FUNCTION_COLUMNS(module_use) \
    {"module", "Module", COLUMN_TEXT, module_use}, \
    {"signature", "Signature", COLUMN_TEXT, COLUMN_EXTRA}, \
    {"file", "File", COLUMN_TEXT, COLUMN_EXTRA}, \
    {"line", "Line", COLUMN_ID, COLUMN_EXTRA}, \
    {"file_id", "File id", COLUMN_ID, COLUMN_LINK}, \
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK}
// clang-format on

/* Sets the cells of FUNCTION_COLUMNS. */
void function_fill_row(const Filter *filter, Table *table, int row, int64_t function_id);

/* Gives the id set of the function with `given_id`, or else of those whose name or signature fits
 * `pattern`; NULL if neither is given. If none fits, the error points to `view`. */
bool function_search(const Filter *filter, const char *pattern, int64_t given_id, const char *view,
                     GArray **ids, GError **error);

/* The same, from FUNCTION_PARAMETERS. */
bool function_choose_all(const Filter *filter, GArray **ids, GError **error);

/* The one that they name, or 0 after an error. Of several, only those that were called count. With
 * no parameter, it is the captured one, or else that with the most exclusive time; or -1 if nothing
 * was called. */
int64_t function_choose_one(const Filter *filter, GError **error);

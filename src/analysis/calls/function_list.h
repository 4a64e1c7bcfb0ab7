/* The function selector's table: the functions of a program, whether or not it is running. */
#pragma once

#include "analysis/table/table.h"
#include "instrument/plan/program.h"

/* `modules` are as --module; NULL for the executable and its non-system libraries. */
Table *function_list(Program *program, char **modules);

typedef struct FunctionQuery {
    const char *regex; /* searched for in the name and the signature, in any case; or NULL */
    bool hides_templates;
    bool hides_lambdas;
} FunctionQuery;

/* A copy of the rows that pass. */
Table *function_list_narrow(const Table *all, const FunctionQuery *query, GError **error);

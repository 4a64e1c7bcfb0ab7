/* The function selector's table: the functions of a program, whether or not it is running. */
#pragma once

#include "analysis/table.h"
#include "hooks/program.h"

typedef struct FunctionQuery {
    const char *regex; /* searched for in the signature, in any case; or NULL */
    char **modules;    /* as --module; NULL for the executable and its non-system libraries */
    bool hides_templates;
    bool hides_lambdas;
} FunctionQuery;

Table *function_list(Program *program, const FunctionQuery *query, GError **error);

/* The function selector's table: the functions of a program, whether or not it is running. */
#pragma once

#include "analysis/table/table.h"
#include "base/parameter.h"
#include "instrument/plan/program.h"

/* `modules` are as --module; NULL for the executable and its non-system libraries. */
Table *function_list(Program *program, char **modules);

/* What the command and the route both take: pid, module, regex, hide-templates and hide-lambdas. */
extern const Parameter function_list_parameters[];

/* A copy of the rows that pass the last three. */
Table *function_list_narrow(const Table *all, const Options *options, GError **error);

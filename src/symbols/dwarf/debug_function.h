/* The name and the declaration of a function in DWARF, the same for all of its copies. */
#pragma once

#include "symbols/dwarf/debug_parents.h"
#include "symbols/dwarf/debug_unit.h"
#include "symbols/names/demangle.h"

typedef struct DebugFunction {
    FunctionName text; /* both strings are NULL if the function has no name */
    char *file;
    int64_t line;
    uint64_t variant;
} DebugFunction;

/* `origin` is from debug_die_origin, for a function with a copy in `unit`. */
DebugFunction *debug_function_new(DebugUnit *unit, DieParents *parents, Dwarf_Die *origin);
void debug_function_free(DebugFunction *function);

/* The value of a DW_AT_decl_line or DW_AT_call_line that may be NULL. */
int64_t debug_line_number(Dwarf_Attribute *attribute);

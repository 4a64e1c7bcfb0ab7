/* Evaluates the DWARF expressions of unwind rules, in the form that libdw gives them. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/unwind/state.h"

typedef struct UnwindExpression {
    Dwarf_Op *operations;
    size_t count;
} UnwindExpression;

/* Computes the canonical frame address. */
bool unwind_expression_frame(const UnwindExpression *expression, UnwindState *state, uint64_t *cfa);

/* Computes the caller's value of a register. */
bool unwind_expression_register(const UnwindExpression *expression, UnwindState *state,
                                uint64_t cfa, uint64_t *value);

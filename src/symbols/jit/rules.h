/* Unwind rules for generated functions. Each call returns RULE_NONE if it has no answer. */
#pragma once

#include "symbols/jit/symbols.h"
#include "symbols/unwind/table.h"

/* How much of a function's start jit_rule_from_code needs at most. */
#define JIT_CODE_LIMIT_BYTES 2048

UnwindRule jit_rule_from_eh_frame(const JitSymbol *symbol, uint64_t address);

/* For a thread that was interrupted at `offset` in a function's code, at a place where the function
 * has not set its frame pointer: in a prologue, at a return, or in a leaf that needs no frame. */
UnwindRule jit_rule_from_code(Bytes code, size_t offset);

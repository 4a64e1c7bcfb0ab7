/* Infers the unwind rule of code that has none, such as musl's, from its instructions. */
#pragma once

#include "symbols/unwind/table.h"

/* Gives a RULE_INFERRED for a link-time address, or else a RULE_NONE. With `is_return`, a call ends
 * at the address. */
UnwindRule unwind_infer_rule(const Binary *binary, uint64_t address, bool is_return);

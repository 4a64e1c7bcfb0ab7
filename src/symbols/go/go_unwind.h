/* Steps out of Go's frames, and across the runtime's switches between a goroutine's stack and the
 * thread's system stack. */
#pragma once

#include "symbols/go/go_table.h"
#include "symbols/unwind/guess.h"
#include "symbols/unwind/table.h"

/* Returns false unless the link-time address is in Go code. */
bool go_rule_find(const GoTable *table, uint64_t address, UnwindRule *rule);

/* The runtime plants the return addresses into these frames, so no call precedes them. */
bool go_rule_is_root(const UnwindRule *rule);

/* Whether the function's caller is the next one in the chain of frame pointers. */
bool go_rule_keeps_chain(const UnwindRule *rule);

StepResult go_step(const UnwindRule *rule, UnwindState *state, bool is_return);

/* The rules for frames of Windows code and of Wine's dispatcher, and the step that follows one. */
#pragma once

#include "symbols/unwind/guess.h"
#include "symbols/unwind/table.h"

typedef struct WindowsRules WindowsRules;

/* Every binary that it meets must outlive it. */
WindowsRules *windows_rules_new(void);
void windows_rules_free(WindowsRules *rules);

/* Sets `rule` and returns true, unless the code is for DWARF's rules. `code` is that around `pc`.
 */
bool windows_rules_find(WindowsRules *rules, const Binary *binary, uint64_t pc, bool is_return,
                        const CodeWindow *code, UnwindRule *rule);

StepResult windows_step(const struct WindowsRule *rule, const AddressSpace *space,
                        UnwindState *state);

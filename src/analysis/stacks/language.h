/* Tells the frames of scripts and managed code from native ones. */
#pragma once

#include "store/read/capture.h"

// clang-format off
#define CODE_PARAMETER \
    {"code", PARAMETER_CHOICE, "Whose frames are shown", "both", "both|script|native"}
// clang-format on

/* "lua", "python", or "jit" for a process whose generated code has names; NULL for native code. */
const char *module_language(const ModuleRow *module);

/* Removes the StackEntries that a value of CODE_PARAMETER leaves out. A stack without script frames
 * stays whole, so that its weight still has a name. */
void stack_keep_code(Capture *capture, const char *code, GArray *entries);

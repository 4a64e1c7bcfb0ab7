/* Decides which pieces of code are functions, and which of those can safely take a hook. */
#pragma once

#include "instrument/plan/module.h"
#include "instrument/plan/survey.h"

/* An array of HookFunction, by address. With `module_reason`, all are skipped for that. */
GArray *verdict_list_functions(const Survey *survey, const char *module_reason);

/* What the rest of the runtime uses of actions. */
#pragma once

#include <stdbool.h>

#include "protocol/title_actions.h"

/* Ends a scope that began on another thread, or too far back for a TITLE_END to name it. */
void action_end_scope(uint64_t scope, bool is_off_stack);

/* What the rest of the runtime uses of actions. */
#pragma once

#include <stdbool.h>

#include "protocol/title_actions.h"

/* Ends a scope that began on another thread, or too far back for a TITLE_END to name it. */
void action_end_scope(uint64_t scope, bool is_off_stack);

/* Whether the title has called tickscope_fiber_enter, in a capture or not. */
extern __attribute__((visibility("hidden"))) bool title_announces_fibers;

/* For ACTION_BEGUN_ON_STACK and ACTION_END_ON_STACK. */
void action_on_stack(TitleActionKind kind, uint64_t scope, uintptr_t stack_address);

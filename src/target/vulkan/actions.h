/* The commands that give the GPU work outside a render pass. None of them may come between the
 * halves of a suspended pass, so a timestamp is allowed just before each.
 *
 * The layer reads none of their arguments, and all are integers or pointers. It passes them on as
 * words, and so needs none of their types, some of which are in headers of other platforms. */
#pragma once

#include <stdbool.h>

#include "target/vulkan/functions.h"

/* From Vulkan's registry. ACTIONS(X) has each name with the number of words that follow its command
 * buffer: 5 for all that fit in registers. WORDS_N(type) declares that many. */
#include "registry.h"

/* Only a title that a recorder launched pays for this. */
extern bool follows_actions;

#define DECLARE_ACTION(name, count)                                                                \
    void hook_##name(VkCommandBuffer commands, WORDS_##count(uint64_t));
ACTIONS(DECLARE_ACTION)

typedef struct Actions {
#define DECLARE_ACTION_POINTER(name, count) typeof(&hook_##name) next_##name;
    ACTIONS(DECLARE_ACTION_POINTER)
} Actions;

/* Follows the vkCmd functions that are newer than the registry that the layer was built with. Their
 * arguments are unknown, so each gets a stub that keeps all registers and jumps to the driver. */
#pragma once

#include <stdbool.h>

#include "protocol/vulkan_stubs.h"
#include "target/vulkan/functions.h"

/* The stub for a function of that name; or NULL if the layer need not see it. */
PFN_vkVoidFunction unknown_hook(const char *name, bool with_actions);

/* Stub `number` calls this, and jumps to the result. */
PFN_vkVoidFunction unknown_note(VkCommandBuffer commands, uint32_t number);

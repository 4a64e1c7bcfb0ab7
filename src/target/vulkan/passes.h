/* Times render passes, and knows where in and around them Vulkan allows a timestamp. */
#pragma once

#include "target/vulkan/recording.h"

/* `inherited` is NULL unless the recording is of a secondary that lies inside a pass. */
void passes_begin_recording(Recording *recording, const VkCommandBufferInheritanceInfo *inherited);

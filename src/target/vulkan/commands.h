/* Follows the title's command buffers, from their pools to their recordings. */
#pragma once

#include "target/vulkan/recording.h"

/* The recording that a command buffer has now, or NULL. Any value may be passed. */
Recording *commands_recording(VkCommandBuffer handle);

/* Forgets the pools that the title has not destroyed. */
void commands_forget_device(Device *device);

/* As commands_recording, but at the cost of one load, while the device has none. */
static inline Recording *recording_of(const Device *device, VkCommandBuffer handle)
{
    return device_has_recordings(device) ? commands_recording(handle) : NULL;
}

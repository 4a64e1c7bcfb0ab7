/* Finds the function that vkGetDeviceProcAddr gives for vkQueuePresentKHR. It lies in a driver or a
 * layer, which does not export it, so it is read from each device's dispatch table. The way there
 * leads from the loader's variables through its instances and drivers, and each step is checked by
 * the loader's own magic numbers. Nothing enters the title for this. */
#pragma once

#include "symbols/binary/binary.h"

typedef struct VulkanLoader {
    AddressRange variables; /* in the process */
    int64_t
        present_offset; /* in a dispatch table; 0 if there is no loader, or it is not understood */
    int64_t loaded_ns;
    int64_t next_look_ns;
    bool has_device;
} VulkanLoader;

bool path_is_vulkan_loader(const char *path);

/* `bias` is added to the link-time addresses of `binary`. */
VulkanLoader vulkan_loader_at(const Binary *binary, uint64_t bias);

/* Looks are frequent while a first device is to be expected, and rare after that. */
bool vulkan_loader_is_due(const VulkanLoader *loader);

/* An array of addresses in the process, one for each driver that has a device which can present. */
GArray *vulkan_loader_look(VulkanLoader *loader, int memory_fd);

#include "target/vulkan/chain.h"

#include <stdlib.h>
#include <string.h>

#include "target/common/readable.h"

/* Several times the largest struct that extends a device's creation or a submit. */
#define STRUCT_LIMIT_BYTES 1024

#define SIZED(type, Struct)                                                                        \
    case VK_STRUCTURE_TYPE_##type:                                                                 \
        return sizeof(Struct)

static size_t size_of(VkStructureType type)
{
    switch (type) {
        SIZED(LOADER_DEVICE_CREATE_INFO, VkLayerDeviceCreateInfo);
        SIZED(PHYSICAL_DEVICE_FEATURES_2, VkPhysicalDeviceFeatures2);
        SIZED(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, VkPhysicalDeviceVulkan11Features);
        SIZED(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, VkPhysicalDeviceVulkan12Features);
        SIZED(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, VkPhysicalDeviceVulkan13Features);
        SIZED(PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES, VkPhysicalDeviceHostQueryResetFeatures);
        SIZED(TIMELINE_SEMAPHORE_SUBMIT_INFO, VkTimelineSemaphoreSubmitInfo);
        SIZED(PROTECTED_SUBMIT_INFO, VkProtectedSubmitInfo);
        SIZED(PERFORMANCE_QUERY_SUBMIT_INFO_KHR, VkPerformanceQuerySubmitInfoKHR);
        SIZED(DEVICE_GROUP_SUBMIT_INFO, VkDeviceGroupSubmitInfo);
    default:
        return 0;
    }
}

/* A struct of unknown size is copied with whatever follows it, as far as that can be read. Not by
 * memcpy, which a sanitizer in the title would check. */
static size_t copy_struct(char *to, const VkBaseInStructure *link)
{
    size_t size_bytes = size_of(link->sType);
    if (!size_bytes) {
        size_t in_page = PAGE_BYTES - (uintptr_t)link % PAGE_BYTES;
        bool fits = in_page >= STRUCT_LIMIT_BYTES || is_readable((uintptr_t)link + in_page, 1);
        size_bytes = fits ? STRUCT_LIMIT_BYTES : in_page;
    }
    const volatile char *from = (const volatile char *)link;
    for (size_t index = 0; index < size_bytes; index++)
        to[index] = from[index];
    return size_bytes;
}

size_t chain_copy_bytes(const void *next)
{
    size_t size_bytes = 0;
    for (const VkBaseInStructure *link = next; link; link = link->pNext)
        size_bytes += size_of(link->sType) ? size_of(link->sType) : STRUCT_LIMIT_BYTES;
    return size_bytes;
}

void *chain_edit(const void **next, VkStructureType type, void *room)
{
    const VkBaseInStructure *link = *next;
    *next = room;
    for (char *place = room;; link = link->pNext) {
        char *after = place + copy_struct(place, link);
        if (link->sType == type)
            return place;
        memcpy(place + offsetof(VkBaseInStructure, pNext), &after, sizeof after);
        place = after;
    }
}

const char **names_copy(const char *const *names, uint32_t count, uint32_t more_count)
{
    const char **copy = calloc(count + more_count, sizeof *copy);
    for (uint32_t index = 0; copy && index < count; index++)
        copy[index] = names[index];
    return copy;
}

void names_add(const char **names, uint32_t *count, const char *name)
{
    for (uint32_t index = 0; index < *count; index++) {
        if (strcmp(names[index], name) == 0)
            return;
    }
    names[(*count)++] = name;
}

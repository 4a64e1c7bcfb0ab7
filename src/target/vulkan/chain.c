#include "target/vulkan/chain.h"

#include <stdlib.h>
#include <string.h>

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

void *chain_edit(const void **next, VkStructureType type, ChainCopy *copy)
{
    char *place = (char *)copy;
    for (const VkBaseInStructure *link = *next; link; link = link->pNext) {
        size_t size = size_of(link->sType);
        if (size == 0 || size > (size_t)((char *)(copy + 1) - place))
            break;
        memcpy(place, link, size);
        if (link->sType == type) {
            *next = copy;
            return place;
        }
        char *after = place + size;
        memcpy(place + offsetof(VkBaseInStructure, pNext), &after, sizeof after);
        place = after;
    }
    return NULL;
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

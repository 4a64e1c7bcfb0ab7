/* The least Vulkan that the GPU tests and benchmarks need. Any failure ends the program. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <vulkan/vulkan.h>

#define QUEUE_LIMIT 4
#define SCRATCH_BYTES (4 << 20)
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define INFO(Struct, TYPE, ...) (&(Struct){.sType = VK_STRUCTURE_TYPE_##TYPE, __VA_ARGS__})
#define CHECK(call) check(call, #call)

/* Queue N is the first of family N. */
static struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    uint32_t queue_count;
    VkQueue queues[QUEUE_LIMIT];
    VkCommandPool pools[QUEUE_LIMIT];
    VkBuffer scratch;
    VkDeviceMemory scratch_memory;
    uint32_t extra_queues;          /* of each family; set before gpu_open, as is the next */
    VkBaseOutStructure *first_link; /* goes ahead of the device's features */
    PFN_vkCmdBeginDebugUtilsLabelEXT begin_label;
    PFN_vkCmdEndDebugUtilsLabelEXT end_label;
    PFN_vkSetDebugUtilsObjectNameEXT set_name;
} gpu;

#define LOOK_UP(name) ((PFN_##name)vkGetInstanceProcAddr(gpu.instance, #name))

static inline void check(VkResult result, const char *call)
{
    if (result == VK_SUCCESS)
        return;
    printf("%s gave %d\n", call, result);
    exit(3);
}

static inline long clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

#define NAME(TYPE, object, name)                                                                   \
    CHECK(gpu.set_name(gpu.device,                                                                 \
                       INFO(VkDebugUtilsObjectNameInfoEXT, DEBUG_UTILS_OBJECT_NAME_INFO_EXT,       \
                            .objectType = VK_OBJECT_TYPE_##TYPE,                                   \
                            .objectHandle = (uint64_t)(object), .pObjectName = (name))))
#define LABEL(name) INFO(VkDebugUtilsLabelEXT, DEBUG_UTILS_LABEL_EXT, .pLabelName = (name))

static inline VkDeviceMemory new_memory(VkDeviceSize size_bytes)
{
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(
        gpu.device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = size_bytes),
        NULL, &memory));
    return memory;
}

static inline VkBuffer new_buffer(VkDeviceSize size_bytes, VkDeviceMemory memory,
                                  VkDeviceSize offset)
{
    VkBuffer buffer;
    CHECK(vkCreateBuffer(gpu.device,
                         INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = size_bytes,
                              .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT),
                         NULL, &buffer));
    CHECK(vkBindBufferMemory(gpu.device, buffer, memory, offset));
    return buffer;
}

static inline void gpu_open_device(bool presents)
{
    static const float priorities[] = {1, 1};
    VkDeviceQueueCreateInfo queues[QUEUE_LIMIT];
    for (uint32_t family = 0; family < gpu.queue_count; family++)
        queues[family] =
            *INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family,
                  .queueCount = 1 + gpu.extra_queues, .pQueuePriorities = priorities);
    /* In read-only memory, which a layer must not write to. */
    static const VkPhysicalDeviceVulkan13Features third = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .synchronization2 = true,
        .dynamicRendering = true};
    static const VkPhysicalDeviceVulkan12Features second = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, (void *)&third,
        .timelineSemaphore = true};
    static const VkPhysicalDeviceVulkan11Features first = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, (void *)&second, .multiview = true};
    const void *chain = &first;
    if (gpu.first_link) {
        gpu.first_link->pNext = (void *)&first;
        chain = gpu.first_link;
    }
    CHECK(vkCreateDevice(gpu.physical,
                         INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .pNext = chain,
                              .queueCreateInfoCount = gpu.queue_count, .pQueueCreateInfos = queues,
                              .enabledExtensionCount = presents,
                              .ppEnabledExtensionNames = (const char *[]){"VK_KHR_swapchain"}),
                         NULL, &gpu.device));
}

static inline void gpu_open(uint32_t queue_count, bool presents)
{
    const char *extensions[] = {"VK_EXT_debug_utils", "VK_KHR_surface", "VK_EXT_headless_surface"};
    CHECK(vkCreateInstance(
        INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO,
             .pApplicationInfo =
                 INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3),
             .enabledExtensionCount = presents ? 3 : 1, .ppEnabledExtensionNames = extensions),
        NULL, &gpu.instance));
    vkEnumeratePhysicalDevices(gpu.instance, &(uint32_t){1}, &gpu.physical);
    CHECK(gpu.physical ? VK_SUCCESS : VK_ERROR_INCOMPATIBLE_DRIVER);
    VkQueueFamilyProperties families[16];
    vkGetPhysicalDeviceQueueFamilyProperties(gpu.physical, &(uint32_t){16}, families);
    gpu.begin_label = LOOK_UP(vkCmdBeginDebugUtilsLabelEXT);
    gpu.end_label = LOOK_UP(vkCmdEndDebugUtilsLabelEXT);
    gpu.set_name = LOOK_UP(vkSetDebugUtilsObjectNameEXT);
    gpu.queue_count = queue_count;
    gpu_open_device(presents);
    for (uint32_t family = 0; family < queue_count; family++) {
        vkGetDeviceQueue(gpu.device, family, 0, &gpu.queues[family]);
        CHECK(family && gpu.queues[family] == gpu.queues[0] ? VK_ERROR_UNKNOWN : VK_SUCCESS);
        CHECK(vkCreateCommandPool(gpu.device,
                                  INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO,
                                       .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                       .queueFamilyIndex = family),
                                  NULL, &gpu.pools[family]));
    }
    gpu.scratch_memory = new_memory(SCRATCH_BYTES);
    gpu.scratch = new_buffer(SCRATCH_BYTES, gpu.scratch_memory, 0);
}

static inline void gpu_close(void)
{
    CHECK(vkDeviceWaitIdle(gpu.device));
    for (uint32_t family = 0; family < gpu.queue_count; family++)
        vkDestroyCommandPool(gpu.device, gpu.pools[family], NULL);
    vkDestroyBuffer(gpu.device, gpu.scratch, NULL);
    vkFreeMemory(gpu.device, gpu.scratch_memory, NULL);
    vkDestroyDevice(gpu.device, NULL);
    vkDestroyInstance(gpu.instance, NULL);
}

static inline VkCommandBuffer new_commands(uint32_t family, VkCommandBufferLevel level)
{
    VkCommandBuffer commands;
    CHECK(vkAllocateCommandBuffers(gpu.device,
                                   INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = gpu.pools[family], .level = level,
                                        .commandBufferCount = 1),
                                   &commands));
    return commands;
}

static inline VkCommandBuffer begin_commands(VkCommandBuffer commands,
                                             VkCommandBufferUsageFlags usage)
{
    CHECK(vkBeginCommandBuffer(
        commands, INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = usage,
                       .pInheritanceInfo =
                           INFO(VkCommandBufferInheritanceInfo, COMMAND_BUFFER_INHERITANCE_INFO))));
    return commands;
}

static inline VkFence new_fence(void)
{
    VkFence fence;
    CHECK(vkCreateFence(gpu.device, INFO(VkFenceCreateInfo, FENCE_CREATE_INFO), NULL, &fence));
    return fence;
}

static inline void wait_and_reset(VkFence fence)
{
    CHECK(vkWaitForFences(gpu.device, 1, &fence, true, UINT64_MAX));
    CHECK(vkResetFences(gpu.device, 1, &fence));
}

static inline VkResult submit_all(uint32_t family, const VkCommandBuffer *commands, uint32_t count,
                                  VkFence fence)
{
    return vkQueueSubmit(
        gpu.queues[family], 1,
        INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = count, .pCommandBuffers = commands),
        fence);
}

static inline void submit(uint32_t family, VkCommandBuffer commands, VkFence fence)
{
    CHECK(submit_all(family, &commands, 1, fence));
}

#include "game/gpu.h"

#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>

#define FAMILY_LIMIT 16

void gpu_check(VkResult result, const char *call)
{
    if (result != VK_SUCCESS)
        errx(EXIT_FAILURE, "Vulkan gave error %d in %.30s", result, call);
}

static bool find_device(Gpu *gpu)
{
    void *loader = dlopen("libvulkan.so.1", RTLD_NOW);
    PFN_vkGetInstanceProcAddr look_up = loader ? dlsym(loader, "vkGetInstanceProcAddr") : NULL;
    VkInstance instance;
    const VkInstanceCreateInfo *info =
        INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO,
             .pApplicationInfo =
                 INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2),
             .enabledExtensionCount = 1,
             .ppEnabledExtensionNames = (const char *[]){VK_EXT_DEBUG_UTILS_EXTENSION_NAME});
    if (!look_up ||
        ((PFN_vkCreateInstance)look_up(NULL, "vkCreateInstance"))(info, NULL, &instance) < 0)
        return false;
#define LOAD(name) gpu->name = (PFN_vk##name)look_up(instance, "vk" #name);
    VULKAN_FUNCTIONS(LOAD)
    gpu->EnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu->physical);
    return gpu->physical;
}

/* Asynchronous compute wants a family without graphics. */
static bool choose_families(Gpu *gpu)
{
    VkQueueFamilyProperties families[FAMILY_LIMIT];
    uint32_t count = FAMILY_LIMIT;
    gpu->GetPhysicalDeviceQueueFamilyProperties(gpu->physical, &count, families);
    gpu->graphics.family = gpu->compute.family = FAMILY_LIMIT;
    for (uint32_t family = count; family-- > 0;) {
        VkQueueFlags flags = families[family].queueFlags;
        if (flags & VK_QUEUE_COMPUTE_BIT)
            (flags & VK_QUEUE_GRAPHICS_BIT ? &gpu->graphics : &gpu->compute)->family = family;
    }
    if (gpu->compute.family == FAMILY_LIMIT)
        gpu->compute.family = gpu->graphics.family;
    return gpu->graphics.family < FAMILY_LIMIT;
}

static void open_queue(const Gpu *gpu, GpuQueue *queue)
{
    gpu->GetDeviceQueue(gpu->device, queue->family, 0, &queue->handle);
    CHECK(gpu->CreateCommandPool(gpu->device,
                                 INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO,
                                      .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                      .queueFamilyIndex = queue->family),
                                 NULL, &queue->pool));
}

bool gpu_open(Gpu *gpu)
{
    if (!find_device(gpu) || !choose_families(gpu))
        return false;
    static const float priority = 1;
    VkDeviceQueueCreateInfo queues[2];
    for (int i = 0; i < 2; i++)
        queues[i] = *INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
                          .queueFamilyIndex = i ? gpu->compute.family : gpu->graphics.family,
                          .queueCount = 1, .pQueuePriorities = &priority);
    uint32_t queue_count = gpu->compute.family == gpu->graphics.family ? 1 : 2;
    const VkPhysicalDeviceVulkan12Features *features =
        INFO(VkPhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
             .timelineSemaphore = true);
    if (gpu->CreateDevice(gpu->physical,
                          INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .pNext = features,
                               .queueCreateInfoCount = queue_count, .pQueueCreateInfos = queues),
                          NULL, &gpu->device) != VK_SUCCESS)
        return false;
    open_queue(gpu, &gpu->graphics);
    open_queue(gpu, &gpu->compute);
    return true;
}

void gpu_name(const Gpu *gpu, VkObjectType type, const void *object, const char *name)
{
    CHECK(gpu->SetDebugUtilsObjectNameEXT(
        gpu->device,
        INFO(VkDebugUtilsObjectNameInfoEXT, DEBUG_UTILS_OBJECT_NAME_INFO_EXT, .objectType = type,
             .objectHandle = (uintptr_t)object, .pObjectName = name)));
}

VkDeviceMemory gpu_allocate(const Gpu *gpu, const VkMemoryRequirements *needs,
                            VkMemoryPropertyFlags properties, const char *name)
{
    VkPhysicalDeviceMemoryProperties kinds;
    gpu->GetPhysicalDeviceMemoryProperties(gpu->physical, &kinds);
    uint32_t type = 0;
    while (type + 1 < kinds.memoryTypeCount &&
           !(needs->memoryTypeBits >> type & 1 &&
             (kinds.memoryTypes[type].propertyFlags & properties) == properties))
        type++;
    VkDeviceMemory memory;
    CHECK(gpu->AllocateMemory(gpu->device,
                              INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO,
                                   .allocationSize = needs->size, .memoryTypeIndex = type),
                              NULL, &memory));
    gpu_name(gpu, VK_OBJECT_TYPE_DEVICE_MEMORY, memory, name);
    return memory;
}

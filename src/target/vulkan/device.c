/* Creates and destroys devices, with the extensions that the layer needs, and finds their queues.
 */
#include <stdlib.h>
#include <string.h>

#include "target/vulkan/batch_timers.h"
#include "target/vulkan/chain.h"
#include "target/vulkan/commands.h"
#include "target/vulkan/report.h"

#define ADDED_EXTENSION_LIMIT 3

pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
DispatchEntry *devices;

/* The title's request, as amended. */
typedef struct Request {
    VkDeviceCreateInfo info;
    const char **extensions;
    VkExtensionProperties *offered;
    uint32_t offered_count;
    VkPhysicalDeviceHostQueryResetFeatures host_reset;
    void *chain; /* room for a copy */
} Request;

static VkLayerDeviceCreateInfo *find_link(const VkDeviceCreateInfo *info, VkLayerFunction function)
{
    VkStructureType type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
    const VkLayerDeviceCreateInfo *link = chain_find(info->pNext, type);
    while (link && link->function != function)
        link = chain_find(link->pNext, type);
    return (VkLayerDeviceCreateInfo *)link;
}

static bool add_extension(Request *request, const char *name)
{
    for (uint32_t index = 0; index < request->offered_count; index++) {
        if (strcmp(request->offered[index].extensionName, name) == 0) {
            names_add(request->extensions, &request->info.enabledExtensionCount, name);
            return true;
        }
    }
    return false;
}

static bool add_calibration(const Device *device, Request *request)
{
    VkTimeDomainEXT domains[16];
    uint32_t count = COUNT_OF(domains);
    if (!add_extension(request, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME) ||
        device->instance->GetPhysicalDeviceCalibrateableTimeDomainsEXT(device->physical, &count,
                                                                       domains) < 0)
        return false;
    int found = 0;
    for (uint32_t index = 0; index < count; index++)
        found += domains[index] == VK_TIME_DOMAIN_DEVICE_EXT ||
                 domains[index] == VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
    return found == 2;
}

/* The feature has two homes, and a request may have only one of them. */
static bool add_host_reset(Request *request)
{
    static const struct {
        VkStructureType type;
        size_t offset;
    } homes[] = {{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                  offsetof(VkPhysicalDeviceVulkan12Features, hostQueryReset)},
                 {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES,
                  offsetof(VkPhysicalDeviceHostQueryResetFeatures, hostQueryReset)}};
    if (!add_extension(request, VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME))
        return false;
    for (size_t index = 0; index < COUNT_OF(homes); index++) {
        const char *given = chain_find(request->info.pNext, homes[index].type);
        if (!given)
            continue;
        if (*(const VkBool32 *)(given + homes[index].offset))
            return true;
        char *copy = chain_edit(&request->info.pNext, homes[index].type, request->chain);
        memcpy(copy + homes[index].offset, &(VkBool32){VK_TRUE}, sizeof(VkBool32));
        return true;
    }
    request->host_reset = (VkPhysicalDeviceHostQueryResetFeatures){
        homes[1].type, (void *)request->info.pNext, VK_TRUE};
    request->info.pNext = &request->host_reset;
    return true;
}

static void choose_timing(Device *device, Request *request)
{
    const VkDeviceGroupDeviceCreateInfo *group =
        chain_find(request->info.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    if (group && group->physicalDeviceCount > 1)
        return;
    for (uint32_t index = 0; index < request->info.queueCreateInfoCount; index++) {
        uint32_t number = request->info.pQueueCreateInfos[index].queueFamilyIndex;
        Family *family = number < device->family_count ? &device->families[number] : NULL;
        if (!family || family->properties.timestampValidBits == 0)
            continue;
        VkQueueFlags flags = family->properties.queueFlags;
        if (flags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT))
            family->timing = TIMING_FULL;
        else if (flags & VK_QUEUE_TRANSFER_BIT && add_host_reset(request))
            family->timing = TIMING_BY_HOST;
    }
}

static bool enables_dynamic_rendering(const VkDeviceCreateInfo *info)
{
    const VkPhysicalDeviceVulkan13Features *core =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
    const VkPhysicalDeviceDynamicRenderingFeatures *own =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES);
    return (core && core->dynamicRendering) || (own && own->dynamicRendering);
}

static bool survey(Device *device, const VkDeviceCreateInfo *info)
{
    const Instance *instance = device->instance;
    instance->GetPhysicalDeviceMemoryProperties(device->physical, &device->memory);
    VkQueueFamilyProperties properties[64];
    device->family_count = COUNT_OF(properties);
    instance->GetPhysicalDeviceQueueFamilyProperties(device->physical, &device->family_count,
                                                     properties);
    for (uint32_t index = 0; index < info->queueCreateInfoCount; index++)
        device->queue_count += info->pQueueCreateInfos[index].queueCount;
    device->families = calloc(device->family_count + 1, sizeof *device->families);
    device->queues = calloc(device->queue_count + 1, sizeof *device->queues);
    for (uint32_t index = 0; device->families && index < device->family_count; index++)
        device->families[index] =
            (Family){.device = device, .index = index, .properties = properties[index]};
    for (uint32_t index = 0; device->families && index < info->queueCreateInfoCount; index++) {
        const VkDeviceQueueCreateInfo *queues = &info->pQueueCreateInfos[index];
        if (queues->queueFamilyIndex < device->family_count)
            device->families[queues->queueFamilyIndex].queue_count += queues->queueCount;
    }
    return device->families && device->queues;
}

static VkResult create_device(Device *device, PFN_vkCreateDevice create,
                              const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *handle)
{
    Request request = {.info = *info};
    PFN_vkEnumerateDeviceExtensionProperties list =
        device->instance->EnumerateDeviceExtensionProperties;
    list(device->physical, NULL, &request.offered_count, NULL);
    request.offered = calloc(request.offered_count + 1, sizeof *request.offered);
    request.extensions = names_copy(info->ppEnabledExtensionNames, info->enabledExtensionCount,
                                    ADDED_EXTENSION_LIMIT);
    request.chain = malloc(chain_copy_bytes(info->pNext));
    VkResult result = VK_ERROR_OUT_OF_HOST_MEMORY;
    if (request.chain && request.offered && request.extensions && survey(device, info)) {
        list(device->physical, NULL, &request.offered_count, request.offered);
        request.info.ppEnabledExtensionNames = request.extensions;
        device->is_calibrated = add_calibration(device, &request);
        device->has_budget = device->instance->GetPhysicalDeviceMemoryProperties2KHR &&
                             add_extension(&request, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
        device->has_dynamic_rendering = enables_dynamic_rendering(info);
        choose_timing(device, &request);
        result = create(device->physical, &request.info, allocator, handle);
    }
    free(request.chain);
    free(request.offered);
    free(request.extensions);
    return result;
}

static PFN_vkVoidFunction load(const Device *device, const char *name, const char *alias)
{
    PFN_vkVoidFunction function = device->GetDeviceProcAddr(device->handle, name);
    return function ? function : device->GetDeviceProcAddr(device->handle, alias);
}

static void load_functions(Device *device)
{
#define LOAD(name) device->name = (PFN_vk##name)load(device, "vk" #name, "vk" #name "KHR");
    DEVICE_CALLS(LOAD)
#define LOAD_ACTION(name, count)                                                                   \
    device->actions.next_##name = (typeof(&hook_##name))load(device, "vk" #name, "vk" #name "KHR");
    ACTIONS(LOAD_ACTION)
#define BORROW(name) device->name = device->name ? device->name : device->instance->name;
    DEBUG_HOOKS(BORROW)
}

static void describe(const Device *device)
{
    VkPhysicalDeviceProperties properties;
    device->instance->GetPhysicalDeviceProperties(device->physical, &properties);
    GpuDevice fact = {.device = about(GPU_DEVICE, GPU_OBJECT_DEVICE, HANDLE(device->handle)),
                      .tick_ns = properties.limits.timestampPeriod,
                      .is_calibrated = device->is_calibrated,
                      .heap_count = device->memory.memoryHeapCount};
    for (uint32_t index = 0; index < fact.heap_count; index++) {
        const VkMemoryHeap *heap = &device->memory.memoryHeaps[index];
        fact.heaps[index].size_bytes = heap->size;
        fact.heaps[index].is_device_local = heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT;
    }
    memcpy(fact.name, properties.deviceName, strnlen(properties.deviceName, sizeof fact.name - 1));
    report_fact(&fact.device, sizeof fact, NULL, 0);
}

static void device_free(Device *device)
{
    free(device->families);
    free(device->queues);
    free(device->multiview_passes.slots);
    free(device);
}

VkResult hook_CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                           const VkAllocationCallbacks *allocator, VkDevice *handle)
{
    VkLayerDeviceCreateInfo *link = find_link(info, VK_LAYER_LINK_INFO);
    const VkLayerDeviceCreateInfo *callback = find_link(info, VK_LOADER_DATA_CALLBACK);
    Device *device = link && callback ? malloc(sizeof *device) : NULL;
    if (!device)
        return VK_ERROR_INITIALIZATION_FAILED;
    const VkLayerDeviceLink *next = link->u.pLayerInfo;
    link->u.pLayerInfo = next->pNext;
    *device = (Device){.physical = physical,
                       .instance = instance_of(physical),
                       .GetDeviceProcAddr = next->pfnNextGetDeviceProcAddr,
                       .set_loader_data = callback->u.pfnSetDeviceLoaderData,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    PFN_vkVoidFunction create =
        next->pfnNextGetInstanceProcAddr(device->instance->handle, "vkCreateDevice");
    VkResult result = create_device(device, (PFN_vkCreateDevice)create, info, allocator, handle);
    if (result != VK_SUCCESS) {
        device_free(device);
        return result;
    }
    device->handle = *handle;
    load_functions(device);

    pthread_mutex_lock(&devices_lock);
    bool added = dispatch_add(&devices, *handle, device);
    if (added)
        describe(device);
    pthread_mutex_unlock(&devices_lock);
    if (added)
        return VK_SUCCESS;
    device->DestroyDevice(*handle, allocator);
    device_free(device);
    return VK_ERROR_OUT_OF_HOST_MEMORY;
}

/* The title has seen to it that the queues are idle. */
void hook_DestroyDevice(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    Device *device = device_of(handle);
    pthread_mutex_lock(&devices_lock);
    dispatch_remove(&devices, device);
    pthread_mutex_unlock(&devices_lock);

    batch_timers_collect(device);
    commands_forget_device(device);
    for (Queue *queue = device->queues; queue != device->queues + device->queue_count; queue++) {
        report_gone(GPU_OBJECT_QUEUE, HANDLE(queue->handle));
        batch_timers_free_all(queue);
        free(queue->scratch.data);
    }
    for (uint32_t index = 0; index < device->family_count; index++) {
        recordings_free_all(&device->families[index]);
        family_free_all(&device->families[index]);
    }
    report_gone(GPU_OBJECT_DEVICE, HANDLE(handle));
    device->DestroyDevice(handle, allocator);
    device_free(device);
}

static void add_queue(Device *device, uint32_t family_index, uint32_t index, VkQueue handle)
{
    pthread_mutex_lock(&device->lock);
    bool is_new = handle && family_index < device->family_count && !queue_of(device, handle);
    Queue *queue = is_new ? queue_of(device, VK_NULL_HANDLE) : NULL;
    if (queue) {
        Family *family = queue->family = &device->families[family_index];
        GpuQueue fact = {.queue = about(GPU_QUEUE, GPU_OBJECT_QUEUE, HANDLE(handle)),
                         .device = HANDLE(device->handle),
                         .family = family_index,
                         .index = index,
                         .flags = family->properties.queueFlags,
                         .valid_bits = family->timing ? family->properties.timestampValidBits : 0};
        pthread_mutex_init(&queue->submit_lock, NULL);
        report_fact(&fact.queue, sizeof fact, NULL, 0);
        __atomic_store_n(&queue->handle, handle, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&device->lock);
}

void hook_GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *queue)
{
    Device *device = device_of(handle);
    device->GetDeviceQueue(handle, family, index, queue);
    add_queue(device, family, index, *queue);
}

void hook_GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *queue)
{
    Device *device = device_of(handle);
    device->GetDeviceQueue2(handle, info, queue);
    add_queue(device, info->queueFamilyIndex, info->queueIndex, *queue);
}

/* What the Vulkan loader sees: the negotiation, the lookup of functions, and instances. */
#include <stdlib.h>
#include <string.h>

#include "target/vulkan/chain.h"
#include "target/vulkan/labels.h"
#include "target/vulkan/report.h"
#include "target/vulkan/waits.h"

#define LAYER_INTERFACE_VERSION 2

typedef struct Hook {
    const char *name;
    PFN_vkVoidFunction function;
} Hook;

#define HOOK(name) {"vk" #name, (PFN_vkVoidFunction)hook_##name},
#define ACTION_HOOK(name, count) HOOK(name)

static pthread_mutex_t instances_lock = PTHREAD_MUTEX_INITIALIZER;
static DispatchEntry *instances;

Instance *instance_of(const void *handle)
{
    return dispatch_find(&instances, handle);
}

/* Takes this layer's link off the loader's list, and returns the next layer's lookup. */
static PFN_vkGetInstanceProcAddr take_link(const VkInstanceCreateInfo *info)
{
    VkStructureType type = VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO;
    VkLayerInstanceCreateInfo *link = (void *)chain_find(info->pNext, type);
    while (link && link->function != VK_LAYER_LINK_INFO)
        link = (void *)chain_find(link->pNext, type);
    if (!link)
        return NULL;
    PFN_vkGetInstanceProcAddr look_up = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    return look_up;
}

/* The device's extensions for clocks, host resets and budgets all need the one that this adds. */
static VkResult create_instance(PFN_vkGetInstanceProcAddr look_up, VkInstanceCreateInfo info,
                                const VkAllocationCallbacks *allocator, VkInstance *handle)
{
    const char **names = names_copy(info.ppEnabledExtensionNames, info.enabledExtensionCount, 1);
    if (!names)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    names_add(names, &info.enabledExtensionCount,
              VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME);
    info.ppEnabledExtensionNames = names;
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)look_up(NULL, "vkCreateInstance");
    VkResult result = create(&info, allocator, handle);
    free(names);
    return result;
}

static VkResult hook_CreateInstance(const VkInstanceCreateInfo *info,
                                    const VkAllocationCallbacks *allocator, VkInstance *handle)
{
    PFN_vkGetInstanceProcAddr look_up = take_link(info);
    Instance *instance = look_up ? calloc(1, sizeof *instance) : NULL;
    VkResult result = instance ? create_instance(look_up, *info, allocator, handle)
                               : VK_ERROR_INITIALIZATION_FAILED;
    if (result != VK_SUCCESS) {
        free(instance);
        return result;
    }
    instance->handle = *handle;
    instance->GetInstanceProcAddr = look_up;
#define LOAD(name) instance->name = (PFN_vk##name)look_up(*handle, "vk" #name);
    INSTANCE_CALLS(LOAD)
    DEBUG_HOOKS(LOAD)

    pthread_mutex_lock(&instances_lock);
    bool added = dispatch_add(&instances, *handle, instance);
    pthread_mutex_unlock(&instances_lock);
    if (added)
        return VK_SUCCESS;
    instance->DestroyInstance(*handle, allocator);
    free(instance);
    return VK_ERROR_OUT_OF_HOST_MEMORY;
}

static void hook_DestroyInstance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    Instance *instance = instance_of(handle);
    pthread_mutex_lock(&instances_lock);
    dispatch_remove(&instances, instance);
    pthread_mutex_unlock(&instances_lock);
    instance->DestroyInstance(handle, allocator);
    free(instance);
}

static PFN_vkVoidFunction find_hook(const Hook *hooks, size_t count, const char *name)
{
    for (const Hook *hook = hooks; hook != hooks + count; hook++) {
        size_t length = strlen(hook->name);
        if (strncmp(name, hook->name, length) == 0 &&
            (!name[length] || strcmp(name + length, "KHR") == 0))
            return hook->function;
    }
    return NULL;
}

static PFN_vkVoidFunction hook_GetDeviceProcAddr(VkDevice handle, const char *name);

/* A function that the driver lacks stays missing. */
static PFN_vkVoidFunction hooked(const char *name, PFN_vkVoidFunction next, bool with_actions)
{
    static const Hook hooks[] = {HOOK(GetDeviceProcAddr) DEVICE_HOOKS(HOOK)};
    static const Hook actions[] = {ACTIONS(ACTION_HOOK)};
    PFN_vkVoidFunction own = next ? find_hook(hooks, COUNT_OF(hooks), name) : NULL;
    if (next && !own && with_actions && follows_actions)
        own = find_hook(actions, COUNT_OF(actions), name);
    if (next && !own)
        own = unknown_hook(name, with_actions && follows_actions);
    return own ? own : next;
}

static PFN_vkVoidFunction hook_GetDeviceProcAddr(VkDevice handle, const char *name)
{
    const Device *device = device_of(handle);
    return hooked(name, device->GetDeviceProcAddr(handle, name), device->has_dynamic_rendering);
}

static PFN_vkVoidFunction hook_GetInstanceProcAddr(VkInstance handle, const char *name)
{
    static const Hook hooks[] = {HOOK(GetInstanceProcAddr) HOOK(GetDeviceProcAddr)
                                     HOOK(CreateInstance) HOOK(DestroyInstance) HOOK(CreateDevice)};
    PFN_vkVoidFunction own = find_hook(hooks, COUNT_OF(hooks), name);
    const Instance *instance = handle && !own ? instance_of(handle) : NULL;
    return instance ? hooked(name, instance->GetInstanceProcAddr(handle, name), true) : own;
}

__attribute__((visibility("default"))) VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    if (pVersionStruct->loaderLayerInterfaceVersion < LAYER_INTERFACE_VERSION)
        return VK_ERROR_INITIALIZATION_FAILED;
    pVersionStruct->loaderLayerInterfaceVersion = LAYER_INTERFACE_VERSION;
    pVersionStruct->pfnGetInstanceProcAddr = hook_GetInstanceProcAddr;
    pVersionStruct->pfnGetDeviceProcAddr = hook_GetDeviceProcAddr;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}

__attribute__((constructor)) static void meet_runtime(void)
{
    static const GpuHooks hooks = {sizeof hooks, labels_mark, waits_note_wake};
    bridge = tickscope_gpu_bridge(&hooks);
    follows_actions = secure_getenv(GPU_VARIABLE) != NULL;
}

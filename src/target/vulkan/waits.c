#include "target/vulkan/waits.h"

#include "target/vulkan/batch_timers.h"
#include "target/vulkan/chain.h"
#include "target/vulkan/report.h"

/* Longer waits are sent in parts. */
#define SYNCS_PER_MESSAGE 16
#define RECENT_POLL_COUNT 8

/* A new semaphore may have the handle of an old one. */
static uint64_t destroyed_semaphore_count;

typedef struct Wait {
    Device *device;
    bool is_reported;
    GpuWait message;
    uint32_t count;
    GpuSync syncs[SYNCS_PER_MESSAGE];
} Wait;

static void wait_start(Wait *wait, Device *device, GpuObjectKind kind, bool may_block)
{
    wait->device = device;
    wait->is_reported = wants_timing();
    wait->message =
        (GpuWait){about(GPU_WAIT, kind, 0), wait->is_reported && may_block ? now_ns() : 0};
    wait->count = 0;
}

static void wait_send(Wait *wait)
{
    batch_timers_collect(wait->device);
    bridge->send(&wait->message, sizeof wait->message, wait->syncs,
                 wait->count * sizeof *wait->syncs);
    wait->count = 0;
}

static void wait_add(Wait *wait, uint64_t handle, uint64_t value)
{
    if (wait->count == SYNCS_PER_MESSAGE)
        wait_send(wait);
    wait->syncs[wait->count++] = (GpuSync){handle, value};
}

static bool should_report(const Wait *wait, VkResult result)
{
    return wait->is_reported && report_result(wait->device, result) == VK_SUCCESS;
}

VkResult hook_WaitForFences(VkDevice handle, uint32_t count, const VkFence *fences, VkBool32 all,
                            uint64_t timeout_ns)
{
    Wait wait;
    wait_start(&wait, device_of(handle), GPU_OBJECT_FENCE, timeout_ns > 0);
    VkResult result = wait.device->WaitForFences(handle, count, fences, all, timeout_ns);
    if (!should_report(&wait, result))
        return result;
    for (uint32_t index = 0; index < count; index++) {
        if (all || count == 1 || wait.device->GetFenceStatus(handle, fences[index]) == VK_SUCCESS)
            wait_add(&wait, HANDLE(fences[index]), 0);
    }
    wait_send(&wait);
    return result;
}

VkResult hook_GetFenceStatus(VkDevice handle, VkFence fence)
{
    Wait wait;
    wait_start(&wait, device_of(handle), GPU_OBJECT_FENCE, false);
    VkResult result = wait.device->GetFenceStatus(handle, fence);
    if (should_report(&wait, result)) {
        wait_add(&wait, HANDLE(fence), 0);
        wait_send(&wait);
    }
    return result;
}

/* A thread that spins on a semaphore reports each value once. */
static bool is_new(VkSemaphore semaphore, uint64_t value)
{
    static __thread __attribute__((tls_model("initial-exec"))) struct {
        uint64_t keys[RECENT_POLL_COUNT];
        unsigned count;
    } recent;
    uint64_t words[] = {HANDLE(semaphore), value,
                        __atomic_load_n(&destroyed_semaphore_count, __ATOMIC_RELAXED)};
    uint64_t key = 0;
    for (size_t index = 0; index < COUNT_OF(words); index++) {
        key = (key ^ words[index]) * 0x9e3779b97f4a7c15;
        key ^= key >> 29;
    }
    for (size_t index = 0; index < RECENT_POLL_COUNT; index++) {
        if (recent.keys[index] == key)
            return false;
    }
    recent.keys[recent.count++ % RECENT_POLL_COUNT] = key;
    return true;
}

VkResult hook_GetSemaphoreCounterValue(VkDevice handle, VkSemaphore semaphore, uint64_t *value)
{
    Wait wait;
    wait_start(&wait, device_of(handle), GPU_OBJECT_SEMAPHORE, false);
    VkResult result = wait.device->GetSemaphoreCounterValue(handle, semaphore, value);
    if (should_report(&wait, result) && *value > 0 && is_new(semaphore, *value)) {
        wait_add(&wait, HANDLE(semaphore), *value);
        wait_send(&wait);
    }
    return result;
}

static bool has_reached(const Device *device, VkSemaphore semaphore, uint64_t value)
{
    uint64_t current;
    return device->GetSemaphoreCounterValue(device->handle, semaphore, &current) == VK_SUCCESS &&
           current >= value;
}

VkResult hook_WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout_ns)
{
    Wait wait;
    wait_start(&wait, device_of(handle), GPU_OBJECT_SEMAPHORE, timeout_ns > 0);
    VkResult result = wait.device->WaitSemaphores(handle, info, timeout_ns);
    if (!should_report(&wait, result))
        return result;
    bool all = !(info->flags & VK_SEMAPHORE_WAIT_ANY_BIT) || info->semaphoreCount == 1;
    for (uint32_t index = 0; index < info->semaphoreCount; index++) {
        VkSemaphore semaphore = info->pSemaphores[index];
        uint64_t value = info->pValues[index];
        if (value > 0 && (all || has_reached(wait.device, semaphore, value)))
            wait_add(&wait, HANDLE(semaphore), value);
    }
    wait_send(&wait);
    return result;
}

VkResult hook_QueueWaitIdle(VkQueue queue)
{
    Wait wait;
    wait_start(&wait, device_of(queue), GPU_OBJECT_QUEUE, true);
    wait.message.object.handle = HANDLE(queue);
    VkResult result = wait.device->QueueWaitIdle(queue);
    if (should_report(&wait, result))
        wait_send(&wait);
    return result;
}

VkResult hook_DeviceWaitIdle(VkDevice handle)
{
    Wait wait;
    wait_start(&wait, device_of(handle), GPU_OBJECT_DEVICE, true);
    wait.message.object.handle = HANDLE(handle);
    VkResult result = wait.device->DeviceWaitIdle(handle);
    if (should_report(&wait, result))
        wait_send(&wait);
    return result;
}

static void report_sync(GpuMessageType type, GpuObjectKind kind, uint64_t handle, uint64_t value)
{
    GpuWait message = {.object = about(type, kind, 0)};
    bridge->send(&message, sizeof message, &(GpuSync){handle, value}, sizeof(GpuSync));
}

void waits_note_wake(GpuObjectKind kind, uint64_t handle, uint64_t value)
{
    if (!wants_timing())
        return;
    pthread_mutex_lock(&devices_lock);
    for (const DispatchEntry *entry = devices; entry; entry = entry->next) {
        if (entry->value)
            batch_timers_collect(entry->value);
    }
    pthread_mutex_unlock(&devices_lock);
    report_sync(GPU_WAKE, kind, handle, value);
}

VkResult hook_SignalSemaphore(VkDevice handle, const VkSemaphoreSignalInfo *info)
{
    if (wants_timing())
        report_sync(GPU_SIGNAL, GPU_OBJECT_SEMAPHORE, HANDLE(info->semaphore), info->value);
    return device_of(handle)->SignalSemaphore(handle, info);
}

VkResult hook_ResetFences(VkDevice handle, uint32_t count, const VkFence *fences)
{
    for (uint32_t index = 0; index < count && wants_timing(); index++) {
        GpuObject message = about(GPU_RESET, GPU_OBJECT_FENCE, HANDLE(fences[index]));
        REPORT(message);
    }
    return device_of(handle)->ResetFences(handle, count, fences);
}

VkResult hook_CreateSemaphore(VkDevice handle, const VkSemaphoreCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkSemaphore *semaphore)
{
    VkResult result = device_of(handle)->CreateSemaphore(handle, info, allocator, semaphore);
    const VkSemaphoreTypeCreateInfo *type =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    if (result == VK_SUCCESS && type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE) {
        GpuTimeline fact = {about(GPU_TIMELINE, GPU_OBJECT_SEMAPHORE, HANDLE(*semaphore)),
                            type->initialValue};
        report_fact(&fact.semaphore, sizeof fact, NULL, 0);
    }
    return result;
}

void hook_DestroySemaphore(VkDevice handle, VkSemaphore semaphore,
                           const VkAllocationCallbacks *allocator)
{
    report_gone(GPU_OBJECT_SEMAPHORE, HANDLE(semaphore));
    __atomic_fetch_add(&destroyed_semaphore_count, 1, __ATOMIC_RELAXED);
    device_of(handle)->DestroySemaphore(handle, semaphore, allocator);
}

DESTROY_HOOK(DestroyFence, VkFence, GPU_OBJECT_FENCE)

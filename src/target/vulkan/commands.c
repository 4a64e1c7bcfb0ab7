#include "target/vulkan/commands.h"

#include <stdlib.h>

#include "target/vulkan/passes.h"
#include "target/vulkan/report.h"

enum {
    KIND_POOL,
    KIND_COMMANDS
};

/* Never freed, but used again, so that a thread may keep a pointer to the last one that it used. */
typedef struct Commands {
    VkCommandBuffer handle; /* null while it is free */
    Family *family;
    bool is_secondary;
    Recording *recording;
    struct Commands *next; /* in its pool, or among the free */
    struct Commands **link;
} Commands;

typedef struct Pool {
    Device *device;
    Family *family; /* NULL, here and in its Commands, if they cannot hold timestamps */
    Commands *first;
} Pool;

/* No other lock is taken under this one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Map objects;
static Commands *free_commands;
static __thread __attribute__((tls_model("initial-exec"))) Commands *latest;

/* Two devices may give the same number to their pools. */
static uint64_t pool_key(const Device *device, VkCommandPool pool)
{
    return HANDLE(pool) ^ HANDLE(device) << 20;
}

static Commands *commands_find(VkCommandBuffer handle)
{
    Commands *commands = latest;
    if (commands && __atomic_load_n(&commands->handle, __ATOMIC_RELAXED) == handle)
        return commands;
    pthread_mutex_lock(&lock);
    commands = map_find(&objects, KIND_COMMANDS, HANDLE(handle));
    pthread_mutex_unlock(&lock);
    return latest = commands;
}

Recording *commands_recording(VkCommandBuffer handle)
{
    const Commands *commands = commands_find(handle);
    return commands ? commands->recording : NULL;
}

static void drop_recording(Commands *commands)
{
    if (!commands->recording)
        return;
    recording_release(commands->recording);
    commands->recording = NULL;
    __atomic_fetch_sub(&commands->family->device->recording_count, 1, __ATOMIC_RELAXED);
}

static void forget(Commands *commands)
{
    drop_recording(commands);
    report_gone(GPU_OBJECT_COMMAND_BUFFER, HANDLE(commands->handle));
    *commands->link = commands->next;
    if (commands->next)
        commands->next->link = commands->link;
    pthread_mutex_lock(&lock);
    map_remove(&objects, KIND_COMMANDS, HANDLE(commands->handle));
    __atomic_store_n(&commands->handle, VK_NULL_HANDLE, __ATOMIC_RELAXED);
    commands->next = free_commands;
    free_commands = commands;
    pthread_mutex_unlock(&lock);
}

static void pool_free(Pool *pool)
{
    while (pool && pool->first)
        forget(pool->first);
    free(pool);
}

VkResult hook_CreateCommandPool(VkDevice handle, const VkCommandPoolCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkCommandPool *created)
{
    Device *device = device_of(handle);
    VkResult result = device->CreateCommandPool(handle, info, allocator, created);
    if (result != VK_SUCCESS || info->queueFamilyIndex >= device->family_count)
        return result;
    Pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return result;
    pool->device = device;
    Family *family = &device->families[info->queueFamilyIndex];
    if (family->timing && !(info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT))
        pool->family = family;
    pthread_mutex_lock(&lock);
    if (!map_add(&objects, KIND_POOL, pool_key(device, *created), pool))
        free(pool);
    pthread_mutex_unlock(&lock);
    return result;
}

void hook_DestroyCommandPool(VkDevice handle, VkCommandPool doomed,
                             const VkAllocationCallbacks *allocator)
{
    Device *device = device_of(handle);
    pthread_mutex_lock(&lock);
    Pool *pool = map_remove(&objects, KIND_POOL, pool_key(device, doomed));
    pthread_mutex_unlock(&lock);
    pool_free(pool);
    device->DestroyCommandPool(handle, doomed, allocator);
}

void commands_forget_device(Device *device)
{
    for (;;) {
        Pool *pool = NULL;
        pthread_mutex_lock(&lock);
        for (size_t index = 0; index < objects.slot_count && !pool; index++) {
            MapSlot slot = objects.slots[index];
            if (slot.value && slot.kind == KIND_POOL && ((Pool *)slot.value)->device == device)
                pool = map_remove(&objects, KIND_POOL, slot.handle);
        }
        pthread_mutex_unlock(&lock);
        if (!pool)
            return;
        pool_free(pool);
    }
}

/* With the lock held. */
static void follow(Pool *pool, VkCommandBuffer handle, bool is_secondary)
{
    Commands *commands = free_commands ? free_commands : calloc(1, sizeof *commands);
    if (!commands)
        return;
    free_commands = commands;
    if (!map_add(&objects, KIND_COMMANDS, HANDLE(handle), commands))
        return;
    free_commands = commands->next;
    commands->family = pool->family;
    commands->is_secondary = is_secondary;
    commands->next = pool->first;
    commands->link = &pool->first;
    if (pool->first)
        pool->first->link = &commands->next;
    pool->first = commands;
    __atomic_store_n(&commands->handle, handle, __ATOMIC_RELAXED);
}

VkResult hook_AllocateCommandBuffers(VkDevice handle, const VkCommandBufferAllocateInfo *info,
                                     VkCommandBuffer *allocated)
{
    Device *device = device_of(handle);
    VkResult result = device->AllocateCommandBuffers(handle, info, allocated);
    if (result != VK_SUCCESS)
        return result;
    pthread_mutex_lock(&lock);
    Pool *pool = map_find(&objects, KIND_POOL, pool_key(device, info->commandPool));
    for (uint32_t index = 0; pool && index < info->commandBufferCount; index++)
        follow(pool, allocated[index], info->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    pthread_mutex_unlock(&lock);
    return result;
}

void hook_FreeCommandBuffers(VkDevice handle, VkCommandPool pool, uint32_t count,
                             const VkCommandBuffer *doomed)
{
    for (uint32_t index = 0; index < count; index++) {
        Commands *commands = doomed[index] ? commands_find(doomed[index]) : NULL;
        if (commands)
            forget(commands);
    }
    device_of(handle)->FreeCommandBuffers(handle, pool, count, doomed);
}

static void start_recording(Commands *commands, const VkCommandBufferBeginInfo *info)
{
    Recording *recording = commands->recording = recording_new(commands->family);
    if (!recording)
        return;
    __atomic_fetch_add(&commands->family->device->recording_count, 1, __ATOMIC_RELAXED);
    recording->is_simultaneous = info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
    const Family *family = commands->family;
    recording->is_muted =
        recording->is_simultaneous && (family->timing == TIMING_BY_HOST || family->queue_count > 1);
    bool continues_pass =
        commands->is_secondary && info->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT;
    passes_begin_recording(recording, continues_pass ? info->pInheritanceInfo : NULL);
}

VkResult hook_BeginCommandBuffer(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info)
{
    Device *device = device_of(handle);
    bool is_wanted = wants_timing();
    Commands *commands = is_wanted || device_has_recordings(device) ? commands_find(handle) : NULL;
    if (commands)
        drop_recording(commands);
    if (commands && commands->family && is_wanted)
        start_recording(commands, info);
    return device->BeginCommandBuffer(handle, info);
}

VkResult hook_EndCommandBuffer(VkCommandBuffer handle)
{
    Device *device = device_of(handle);
    Commands *commands = device_has_recordings(device) ? commands_find(handle) : NULL;
    if (commands && commands->recording && !commands->is_secondary) {
        recording_end_primary(commands->recording);
        /* Even without marks, it tells where a pass is suspended. */
        if (commands->recording->marks.size == 0 && !device_suspends_passes(device))
            drop_recording(commands);
    }
    return device->EndCommandBuffer(handle);
}

/* A primary that was begun outside a capture must still resolve its secondaries' timestamps. */
static Recording *need_recording(VkCommandBuffer handle)
{
    Commands *commands = commands_find(handle);
    if (commands && commands->family && !commands->recording) {
        start_recording(commands, &(VkCommandBufferBeginInfo){0});
        Recording *recording = commands->recording;
        if (recording) {
            recording->is_muted = true;
            recording->is_blank = false;
            recording->resumes = recording->is_suspended =
                device_suspends_passes(commands->family->device);
        }
    }
    return commands ? commands->recording : NULL;
}

void hook_CmdExecuteCommands(VkCommandBuffer handle, uint32_t count,
                             const VkCommandBuffer *secondaries)
{
    Device *device = device_of(handle);
    uint32_t first = 0;
    for (uint32_t index = 0; index < count && device_has_recordings(device); index++) {
        Recording *secondary = commands_recording(secondaries[index]);
        Recording *primary = secondary && secondary->marks.size > 0 ? need_recording(handle)
                                                                    : commands_recording(handle);
        if (!primary)
            continue;
        if (secondary && recording_needs_own_call(secondary) && index > first) {
            device->CmdExecuteCommands(handle, index - first, secondaries + first);
            first = index;
        }
        recording_call(primary, handle, secondary);
    }
    device->CmdExecuteCommands(handle, count - first, secondaries + first);
}

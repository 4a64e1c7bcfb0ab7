/* Submits: each batch is reported, and gets the layer's command buffers among its own:
 *
 *     resets of queries, BEGIN, first, second ... END, copies of the timestamps
 *
 * On a GPU a copy is a dispatch and a flush of caches, so none lies in the time that is measured,
 * unless the batch runs the same queries twice.
 */
#include <string.h>

#include "target/vulkan/batch_timers.h"
#include "target/vulkan/chain.h"
#include "target/vulkan/collector.h"
#include "target/vulkan/commands.h"
#include "target/vulkan/report.h"

/* A batch in the form of either version. */
typedef struct Batch {
    Queue *queue;
    const void *entries; /* of VkCommandBuffer, or of VkCommandBufferSubmitInfo */
    uint32_t count;
    bool has_infos;
    GpuSubmit message;
    GpuSync *syncs;
} Batch;

static size_t entry_bytes(const Batch *batch)
{
    return batch->has_infos ? sizeof(VkCommandBufferSubmitInfo) : sizeof(VkCommandBuffer);
}

static VkCommandBuffer commands_at(const Batch *batch, uint32_t index)
{
    return batch->has_infos
               ? ((const VkCommandBufferSubmitInfo *)batch->entries)[index].commandBuffer
               : ((const VkCommandBuffer *)batch->entries)[index];
}

static void append(const Batch *batch, VkCommandBuffer commands)
{
    if (!commands)
        return;
    void *entry = byte_array_take(&batch->queue->scratch, entry_bytes(batch));
    if (batch->has_infos)
        *(VkCommandBufferSubmitInfo *)entry = (VkCommandBufferSubmitInfo){
            .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, .commandBuffer = commands};
    else
        *(VkCommandBuffer *)entry = commands;
}

/* What one batch can take of the queue's scratch, besides its info. */
static size_t scratch_bytes(uint32_t commands_count, const void *chain)
{
    size_t most_entries = 4 * (size_t)commands_count + 3;
    return most_entries * (sizeof(VkCommandBufferSubmitInfo) + sizeof(uint64_t)) +
           commands_count * sizeof(Resolve *) + chain_copy_bytes(chain);
}

/* Fills `resolves`, which has a place for each command buffer. */
static BatchTimer *take_batch_timer(const Batch *batch, Resolve **resolves)
{
    Device *device = batch->queue->family->device;
    pthread_mutex_lock(&device->lock);
    BatchTimer *batch_timer = batch_timer_take(batch->queue);
    Resolve **tail = batch_timer ? &batch_timer->resolves : NULL;
    for (uint32_t index = 0; batch_timer && index < batch->count; index++) {
        Recording *recording = recording_of(device, commands_at(batch, index));
        bool has_marks = recording && recording->marks.size > 0;
        resolves[index] = *tail = has_marks ? resolve_take(recording) : NULL;
        if (*tail)
            tail = &(*tail)->next;
    }
    pthread_mutex_unlock(&device->lock);
    return batch_timer;
}

/* Whether a pass may be suspended after that command buffer, given whether one may be before it. */
static bool is_suspended_after(const Batch *batch, uint32_t index, bool was_suspended)
{
    const Device *device = batch->queue->family->device;
    if (index + 1 == batch->count || !device_suspends_passes(device))
        return false;
    const Recording *recording = recording_of(device, commands_at(batch, index));
    return !recording || (recording->is_blank ? was_suspended : recording->is_suspended);
}

static bool shares_queries(const Resolve *earlier, const Resolve *resolve)
{
    return recordings_share_queries(earlier->recording, resolve->recording);
}

/* Nothing may come between the halves of a suspended pass. */
static void plan_places(const Batch *batch, Resolve **resolves)
{
    bool is_suspended = false;
    for (uint32_t index = 0; index < batch->count; index++) {
        bool was_suspended = is_suspended;
        is_suspended = is_suspended_after(batch, index, was_suspended);
        Resolve *resolve = resolves[index];
        if (!resolve)
            continue;
        resolve->is_late = is_suspended;
        for (uint32_t other = 0; resolve->recording->is_simultaneous && other < index; other++) {
            if (resolves[other] && shares_queries(resolves[other], resolve)) {
                resolve->is_repeat = !was_suspended;
                resolves[other]->is_spoiled |= was_suspended;
            }
        }
    }
}

static void append_copy(const Batch *batch, Resolve *resolve)
{
    if (resolve->is_copied)
        return;
    resolve->is_copied = true;
    if (resolve->recording->is_blank && resolve->is_late) /* the copy waits for these */
        append(batch, resolve->stamps);
    append(batch, resolve->after);
}

/* Frees the queries of that execution for it. */
static void append_reset(const Batch *batch, Resolve **resolves, uint32_t index)
{
    for (uint32_t other = 0; other < index; other++) {
        if (resolves[other] && shares_queries(resolves[other], resolves[index]))
            append_copy(batch, resolves[other]);
    }
    append(batch, resolves[index]->before);
}

/* Replaces the batch's entries. */
static void add_timestamps(Batch *batch)
{
    ByteArray *scratch = &batch->queue->scratch;
    Resolve **resolves = byte_array_take(scratch, batch->count * sizeof(Resolve *));
    const BatchTimer *batch_timer =
        batch->queue->family->timing ? take_batch_timer(batch, resolves) : NULL;
    if (!batch_timer)
        return;
    plan_places(batch, resolves);
    size_t start = scratch->size;
    for (const Resolve *resolve = batch_timer->resolves; resolve; resolve = resolve->next) {
        if (!resolve->is_repeat)
            append(batch, resolve->before);
    }
    append(batch, batch_timer->begin);
    size_t size = entry_bytes(batch);
    for (uint32_t index = 0; index < batch->count; index++) {
        const Resolve *resolve = resolves[index];
        if (resolve && resolve->is_repeat)
            append_reset(batch, resolves, index);
        memcpy(byte_array_take(scratch, size), (const char *)batch->entries + index * size, size);
        if (resolve && resolve->recording->is_blank && !resolve->is_late)
            append(batch, resolve->stamps);
    }
    append(batch, batch_timer->end);
    for (Resolve *resolve = batch_timer->resolves; resolve; resolve = resolve->next)
        append_copy(batch, resolve);
    append(batch, batch_timer->finish);
    batch->entries = scratch->data + start;
    batch->count = (scratch->size - start) / size;
    batch->message.serial = batch_timer->serial;
}

/* One call of either version. */
typedef struct Submit {
    Queue *queue;
    bool is_reported;
    uint64_t first_serial;
    GpuSync *syncs;
} Submit;

/* Returns false if the call can go to the driver as it is; or else locks the queue until
 * submit_finish. Labelled command buffers outlive a capture, and their queries have to be reset all
 * the same. */
static bool submit_start(Submit *submit, Device *device, VkQueue handle)
{
    uint64_t state = report_state();
    if (state)
        collector_start();
    *submit = (Submit){.is_reported = state & GPU_WANTS_TIMING};
    if (submit->is_reported || device_has_recordings(device))
        submit->queue = queue_of(device, handle);
    if (!submit->queue)
        return false;
    pthread_mutex_lock(&submit->queue->submit_lock);
    batch_timers_fence(submit->queue);
    return true;
}

/* Returns a copy of the infos, or NULL. */
static void *submit_copy(Submit *submit, const void *infos, size_t infos_bytes, size_t more_bytes)
{
    ByteArray *scratch = &submit->queue->scratch;
    size_t syncs_bytes = sizeof(GpuSync[2 * GPU_SYNC_LIMIT]);
    scratch->size = 0;
    if (!byte_array_reserve(scratch, syncs_bytes + infos_bytes + more_bytes))
        return NULL;
    submit->syncs = byte_array_take(scratch, syncs_bytes);
    void *copy = byte_array_take(scratch, infos_bytes);
    return infos_bytes ? memcpy(copy, infos, infos_bytes) : copy;
}

static Batch batch_new(const Submit *submit, const void *entries, uint32_t count, bool has_infos)
{
    Batch batch = {submit->queue, entries, count, has_infos, .syncs = submit->syncs};
    batch.message =
        (GpuSubmit){.queue = about(GPU_SUBMIT, GPU_OBJECT_QUEUE, HANDLE(submit->queue->handle)),
                    .first_command_buffer = count ? HANDLE(commands_at(&batch, 0)) : 0,
                    .command_buffer_count = count};
    return batch;
}

/* `count` is the message's count of waits, or of signals, which are added after all waits. */
static void add_sync(Batch *batch, uint16_t *count, VkSemaphore semaphore, uint64_t value)
{
    if (*count == GPU_SYNC_LIMIT)
        return;
    batch->syncs[batch->message.wait_count + batch->message.signal_count] =
        (GpuSync){HANDLE(semaphore), value};
    ++*count;
}

static void batch_report(Submit *submit, Batch *batch, VkFence fence)
{
    GpuSubmit *message = &batch->message;
    message->fence = HANDLE(fence);
    if (!submit->first_serial)
        submit->first_serial = message->serial;
    if (submit->is_reported)
        bridge->send(message, sizeof *message, batch->syncs,
                     (message->wait_count + message->signal_count) * sizeof *batch->syncs);
}

/* Without a batch, the fence stands for all earlier work. */
static void report_lone_fence(Submit *submit, uint32_t batch_count, VkFence fence)
{
    Batch batch = batch_new(submit, NULL, 0, false);
    if (batch_count == 0 && fence)
        batch_report(submit, &batch, fence);
}

static VkResult submit_finish(const Submit *submit, VkResult result)
{
    if (result != VK_SUCCESS && submit->first_serial)
        batch_timers_cancel(submit->queue, submit->first_serial);
    pthread_mutex_unlock(&submit->queue->submit_lock);
    return report_result(submit->queue->family->device, result);
}

/* VkDeviceGroupSubmitInfo has a mask for each command buffer. A timed device is one GPU. */
static void time_first_version(Batch *batch, VkSubmitInfo *info)
{
    ByteArray *scratch = &batch->queue->scratch;
    const VkProtectedSubmitInfo *protection =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO);
    if (protection && protection->protectedSubmit)
        return;
    VkStructureType group_type = VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO;
    VkDeviceGroupSubmitInfo *group = NULL;
    if (chain_find(info->pNext, group_type))
        group = chain_edit(&info->pNext, group_type,
                           byte_array_take(scratch, chain_copy_bytes(info->pNext)));
    add_timestamps(batch);
    info->pCommandBuffers = batch->entries;
    info->commandBufferCount = batch->count;
    if (group) {
        uint32_t *masks = byte_array_take(scratch, batch->count * sizeof(uint64_t));
        for (uint32_t index = 0; index < batch->count; index++)
            masks[index] = 1;
        group->commandBufferCount = batch->count;
        group->pCommandBufferDeviceMasks = masks;
    }
}

/* The semaphores of a VkSubmitInfo or of a VkBindSparseInfo, whose chain has their values. */
static void add_chained_syncs(Batch *batch, const void *chain, const VkSemaphore *waits,
                              uint32_t wait_count, const VkSemaphore *signals,
                              uint32_t signal_count)
{
    static const VkTimelineSemaphoreSubmitInfo no_values;
    const VkTimelineSemaphoreSubmitInfo *values =
        chain_find(chain, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    values = values ? values : &no_values;
    for (uint32_t index = 0; index < wait_count; index++) {
        bool has_value = values->pWaitSemaphoreValues && index < values->waitSemaphoreValueCount;
        add_sync(batch, &batch->message.wait_count, waits[index],
                 has_value ? values->pWaitSemaphoreValues[index] : 0);
    }
    for (uint32_t index = 0; index < signal_count; index++) {
        bool has_value =
            values->pSignalSemaphoreValues && index < values->signalSemaphoreValueCount;
        add_sync(batch, &batch->message.signal_count, signals[index],
                 has_value ? values->pSignalSemaphoreValues[index] : 0);
    }
}

static void prepare_first_version(Submit *submit, VkSubmitInfo *info, VkFence fence)
{
    Batch batch = batch_new(submit, info->pCommandBuffers, info->commandBufferCount, false);
    add_chained_syncs(&batch, info->pNext, info->pWaitSemaphores, info->waitSemaphoreCount,
                      info->pSignalSemaphores, info->signalSemaphoreCount);
    time_first_version(&batch, info);
    batch_report(submit, &batch, fence);
}

static void prepare_second_version(Submit *submit, VkSubmitInfo2 *info, VkFence fence)
{
    Batch batch = batch_new(submit, info->pCommandBufferInfos, info->commandBufferInfoCount, true);
    for (uint32_t index = 0; index < info->waitSemaphoreInfoCount; index++)
        add_sync(&batch, &batch.message.wait_count, info->pWaitSemaphoreInfos[index].semaphore,
                 info->pWaitSemaphoreInfos[index].value);
    for (uint32_t index = 0; index < info->signalSemaphoreInfoCount; index++)
        add_sync(&batch, &batch.message.signal_count, info->pSignalSemaphoreInfos[index].semaphore,
                 info->pSignalSemaphoreInfos[index].value);
    if (!(info->flags & VK_SUBMIT_PROTECTED_BIT))
        add_timestamps(&batch);
    info->pCommandBufferInfos = batch.entries;
    info->commandBufferInfoCount = batch.count;
    batch_report(submit, &batch, fence);
}

VkResult hook_QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    Device *device = device_of(queue);
    Submit submit;
    if (!submit_start(&submit, device, queue))
        return device->QueueSubmit(queue, count, infos, fence);
    size_t more_bytes = 0;
    for (uint32_t index = 0; index < count; index++)
        more_bytes += scratch_bytes(infos[index].commandBufferCount, infos[index].pNext);
    VkSubmitInfo *copies = submit_copy(&submit, infos, count * sizeof *infos, more_bytes);
    for (uint32_t index = 0; copies && index < count; index++)
        prepare_first_version(&submit, &copies[index], index + 1 == count ? fence : NULL);
    report_lone_fence(&submit, count, fence);
    return submit_finish(&submit,
                         device->QueueSubmit(queue, count, copies ? copies : infos, fence));
}

VkResult hook_QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *infos, VkFence fence)
{
    Device *device = device_of(queue);
    Submit submit;
    if (!submit_start(&submit, device, queue))
        return device->QueueSubmit2(queue, count, infos, fence);
    size_t more_bytes = 0;
    for (uint32_t index = 0; index < count; index++)
        more_bytes += scratch_bytes(infos[index].commandBufferInfoCount, NULL);
    VkSubmitInfo2 *copies = submit_copy(&submit, infos, count * sizeof *infos, more_bytes);
    for (uint32_t index = 0; copies && index < count; index++)
        prepare_second_version(&submit, &copies[index], index + 1 == count ? fence : NULL);
    report_lone_fence(&submit, count, fence);
    return submit_finish(&submit,
                         device->QueueSubmit2(queue, count, copies ? copies : infos, fence));
}

/* A bind takes no command buffer, and so no timestamp. */
VkResult hook_QueueBindSparse(VkQueue queue, uint32_t count, const VkBindSparseInfo *infos,
                              VkFence fence)
{
    Device *device = device_of(queue);
    Submit submit;
    if (!submit_start(&submit, device, queue))
        return report_result(device, device->QueueBindSparse(queue, count, infos, fence));
    if (submit_copy(&submit, NULL, 0, 0)) {
        for (uint32_t index = 0; index < count; index++) {
            const VkBindSparseInfo *info = &infos[index];
            Batch batch = batch_new(&submit, NULL, 0, false);
            batch.message.queue.type = GPU_BIND;
            add_chained_syncs(&batch, info->pNext, info->pWaitSemaphores, info->waitSemaphoreCount,
                              info->pSignalSemaphores, info->signalSemaphoreCount);
            batch_report(&submit, &batch, index + 1 == count ? fence : NULL);
        }
        report_lone_fence(&submit, count, fence);
    }
    return submit_finish(&submit, device->QueueBindSparse(queue, count, infos, fence));
}

VkResult hook_QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info)
{
    Device *device = device_of(queue);
    if (wants_timing() && info->swapchainCount > 0) {
        GpuPresent message = {about(GPU_PRESENT, GPU_OBJECT_QUEUE, HANDLE(queue)),
                              HANDLE(info->pSwapchains[0])};
        GpuSync syncs[16];
        uint32_t count = 0;
        for (; count < info->waitSemaphoreCount && count < COUNT_OF(syncs); count++)
            syncs[count] = (GpuSync){HANDLE(info->pWaitSemaphores[count]), 0};
        bridge->send(&message, sizeof message, syncs, count * sizeof *syncs);
    }
    return report_result(device, device->QueuePresentKHR(queue, info));
}

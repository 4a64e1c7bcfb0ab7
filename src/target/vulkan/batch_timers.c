#include "target/vulkan/batch_timers.h"

#include <stdlib.h>

#include "target/vulkan/report.h"

#define CLOCK_PERIOD_NS 20000000
#define CLOCK_TRIES 3
#define CLOCK_GOOD_DEVIATION_NS 20000
/* What spent batches hold is soon used again, while it is still in the processor's cache. */
#define BYTES_PER_FENCE (16 << 10)
#define BATCH_BYTES 1024 /* about what one holds in the driver, besides its marks */
#define LAST_FENCE_PATIENCE_NS 1000000000

enum {
    SLOT_BEGIN,
    SLOT_END,
    SLOT_DONE,
    BATCH_TIMER_SLOTS = 4
};

static bool record_finish(Family *family, BatchTimer *batch_timer)
{
    const Device *device = family->device;
    const Page *page = batch_timer->page;
    uint32_t slot = batch_timer->slot;
    VkCommandBuffer commands = batch_timer->finish = family_new_commands(family);
    if (!family_begin_commands(family, commands))
        return false;
    page_copy_timestamps(device, commands, page, slot, 2, page, slot);
    order_copies(device, commands);
    device->CmdFillBuffer(commands, page->buffer, page_offset(page, slot + SLOT_DONE),
                          sizeof *page->words, 1);
    order_copies(device, commands);
    return device->EndCommandBuffer(commands) == VK_SUCCESS;
}

static bool record_batch_timer(Family *family, BatchTimer *batch_timer)
{
    const Device *device = family->device;
    const Page *page = batch_timer->page;
    uint32_t slot = batch_timer->slot;
    batch_timer->begin = family_new_commands(family);
    batch_timer->end = family_new_commands(family);
    if (!family_begin_commands(family, batch_timer->begin) ||
        !family_begin_commands(family, batch_timer->end))
        return false;
    if (family->timing == TIMING_FULL)
        device->CmdResetQueryPool(batch_timer->begin, page->queries, page->first + slot, 2);
    page_write_timestamp(device, batch_timer->begin, page, slot + SLOT_BEGIN);
    page_write_timestamp(device, batch_timer->end, page, slot + SLOT_END);
    if (family->timing == TIMING_FULL && !record_finish(family, batch_timer))
        return false;
    return device->EndCommandBuffer(batch_timer->begin) == VK_SUCCESS &&
           device->EndCommandBuffer(batch_timer->end) == VK_SUCCESS;
}

static BatchTimer *batch_timer_new(Queue *queue)
{
    if (!queue->batch_timer_page || queue->batch_timer_slot == PAGE_SLOTS) {
        queue->batch_timer_page = family_take_page(queue->family);
        queue->batch_timer_slot = 0;
    }
    BatchTimer *batch_timer = queue->batch_timer_page ? malloc(sizeof *batch_timer) : NULL;
    if (!batch_timer)
        return NULL;
    *batch_timer = (BatchTimer){.page = queue->batch_timer_page, .slot = queue->batch_timer_slot};
    if (!record_batch_timer(queue->family, batch_timer)) {
        free(batch_timer);
        return NULL;
    }
    queue->batch_timer_slot += BATCH_TIMER_SLOTS;
    return batch_timer;
}

static void release(Queue *queue, BatchTimer *batch_timer)
{
    while (batch_timer->resolves) {
        Resolve *resolve = batch_timer->resolves;
        batch_timer->resolves = resolve->next;
        resolve_release(resolve);
    }
    batch_timer->next = queue->free_batch_timers;
    queue->free_batch_timers = batch_timer;
}

static void release_all(Queue *queue, BatchTimer **list)
{
    while (*list) {
        BatchTimer *batch_timer = *list;
        *list = batch_timer->next;
        release(queue, batch_timer);
    }
}

/* A reading during which the thread was interrupted is taken again. */
static void report_clocks(Device *device, uint64_t state)
{
    int64_t time_ns = now_ns();
    if (device->clock_state == state && time_ns - device->clock_ns < CLOCK_PERIOD_NS)
        return;
    device->clock_state = state;
    device->clock_ns = time_ns;
    VkStructureType type = VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT;
    const VkCalibratedTimestampInfoEXT domains[] = {
        {type, NULL, VK_TIME_DOMAIN_DEVICE_EXT}, {type, NULL, VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT}};
    GpuClock best = {.device = about(GPU_CLOCK, GPU_OBJECT_DEVICE, HANDLE(device->handle))};
    uint64_t least_ns = UINT64_MAX;
    for (int try = 0; try < CLOCK_TRIES && least_ns > CLOCK_GOOD_DEVIATION_NS; try++) {
        uint64_t times[2];
        uint64_t deviation_ns;
        if (device->GetCalibratedTimestampsEXT(device->handle, 2, domains, times, &deviation_ns) ==
                VK_SUCCESS &&
            deviation_ns < least_ns) {
            least_ns = deviation_ns;
            best.ticks = times[0];
            best.time_ns = (int64_t)times[1];
        }
    }
    if (least_ns != UINT64_MAX)
        REPORT(best);
}

/* If so, its two timestamps are in its words. */
static bool is_done(const Family *family, const BatchTimer *batch_timer, bool may_ask_driver)
{
    const Device *device = family->device;
    const Page *page = batch_timer->page;
    uint64_t *words = page->words + batch_timer->slot;
    if (family->timing == TIMING_FULL)
        return __atomic_load_n(&words[SLOT_DONE], __ATOMIC_ACQUIRE) != 0;
    return may_ask_driver &&
           device->GetQueryPoolResults(device->handle, page->queries,
                                       page->first + batch_timer->slot, 2, 2 * sizeof *words, words,
                                       sizeof *words, VK_QUERY_RESULT_64_BIT) == VK_SUCCESS;
}

static void report_done(const Queue *queue, const BatchTimer *batch_timer)
{
    const uint64_t *words = batch_timer->page->words + batch_timer->slot;
    GpuDone done = {.queue = about(GPU_DONE, GPU_OBJECT_QUEUE, HANDLE(queue->handle)),
                    .serial = batch_timer->serial,
                    .begin_ticks = words[SLOT_BEGIN],
                    .end_ticks = words[SLOT_END]};
    for (Resolve *resolve = batch_timer->resolves; resolve; resolve = resolve->next)
        resolve_report(resolve, &done);
    REPORT(done);
}

static void collect_queue(Queue *queue, bool may_ask_driver)
{
    while (queue->oldest && is_done(queue->family, queue->oldest, may_ask_driver)) {
        BatchTimer *batch_timer = queue->oldest;
        Device *device = queue->family->device;
        uint64_t state = report_state();
        if (state & GPU_WANTS_TIMING) {
            if (device->is_calibrated && may_ask_driver)
                report_clocks(device, state);
            report_done(queue, batch_timer);
        }
        queue->oldest = batch_timer->next;
        batch_timer->next = queue->spent;
        queue->spent = batch_timer;
        queue->spent_bytes += BATCH_BYTES;
        for (const Resolve *resolve = batch_timer->resolves; resolve; resolve = resolve->next)
            queue->spent_bytes += resolve->recording->marks.size;
    }
}

static void collect(Device *device, bool may_ask_driver)
{
    pthread_mutex_lock(&device->lock);
    for (uint32_t index = 0; index < device->queue_count; index++)
        collect_queue(&device->queues[index], may_ask_driver);
    pthread_mutex_unlock(&device->lock);
}

void batch_timers_collect(Device *device)
{
    collect(device, true);
}

void batch_timers_collect_at_exit(Device *device)
{
    collect(device, false);
}

BatchTimer *batch_timer_take(Queue *queue)
{
    Device *device = queue->family->device;
    if (!queue->free_batch_timers)
        collect_queue(queue, true);
    if (!queue->free_batch_timers && queue->fenced &&
        device->GetFenceStatus(device->handle, queue->fence) == VK_SUCCESS)
        release_all(queue, &queue->fenced);
    BatchTimer *batch_timer = queue->free_batch_timers;
    if (batch_timer)
        queue->free_batch_timers = batch_timer->next;
    batch_timer = batch_timer ? batch_timer : batch_timer_new(queue);
    if (!batch_timer)
        return NULL;
    const Page *page = batch_timer->page;
    if (queue->family->timing == TIMING_BY_HOST)
        device->ResetQueryPoolEXT(device->handle, page->queries, page->first + batch_timer->slot,
                                  2);
    page->words[batch_timer->slot + SLOT_DONE] = 0;
    batch_timer->serial = ++device->last_serial;
    batch_timer->next = NULL;
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = batch_timer;
    return queue->newest = batch_timer;
}

static bool submit_fence(Queue *queue)
{
    const Device *device = queue->family->device;
    VkFenceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    if (!queue->fence &&
        device->CreateFence(device->handle, &info, NULL, &queue->fence) != VK_SUCCESS)
        queue->fence = VK_NULL_HANDLE;
    VkSubmitInfo empty = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO};
    return queue->fence && device->ResetFences(device->handle, 1, &queue->fence) == VK_SUCCESS &&
           device->QueueSubmit(queue->handle, 1, &empty, queue->fence) == VK_SUCCESS;
}

/* Only the holder of the queue's lock changes `fenced`, and the spent batches stay spent. */
void batch_timers_fence(Queue *queue)
{
    if (queue->fenced || __atomic_load_n(&queue->spent_bytes, __ATOMIC_RELAXED) < BYTES_PER_FENCE ||
        !submit_fence(queue))
        return;
    Device *device = queue->family->device;
    pthread_mutex_lock(&device->lock);
    queue->fenced = queue->spent;
    queue->spent = NULL;
    queue->spent_bytes = 0;
    pthread_mutex_unlock(&device->lock);
}

void batch_timers_cancel(Queue *queue, uint64_t first_serial)
{
    Device *device = queue->family->device;
    pthread_mutex_lock(&device->lock);
    BatchTimer **link = &queue->oldest;
    for (; *link && (*link)->serial < first_serial; link = &(*link)->next)
        queue->newest = *link;
    while (*link) {
        BatchTimer *batch_timer = *link;
        GpuDone message = {.queue = about(GPU_CANCEL, GPU_OBJECT_QUEUE, HANDLE(queue->handle)),
                           .serial = batch_timer->serial};
        if (wants_timing())
            REPORT(message);
        *link = batch_timer->next;
        release(queue, batch_timer);
    }
    pthread_mutex_unlock(&device->lock);
}

void batch_timers_free_all(Queue *queue)
{
    if (queue->oldest)
        batch_timers_cancel(queue, 0);
    if (queue->fence) {
        const Device *device = queue->family->device;
        if (queue->fenced)
            device->WaitForFences(device->handle, 1, &queue->fence, true, LAST_FENCE_PATIENCE_NS);
        device->DestroyFence(device->handle, queue->fence, NULL);
    }
    release_all(queue, &queue->fenced);
    release_all(queue, &queue->spent);
    while (queue->free_batch_timers) {
        BatchTimer *batch_timer = queue->free_batch_timers;
        queue->free_batch_timers = batch_timer->next;
        free(batch_timer);
    }
}

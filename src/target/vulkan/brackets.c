#include "target/vulkan/brackets.h"

#include <stdlib.h>

#include "target/vulkan/report.h"

#define CLOCK_PERIOD_NS 20000000
#define CLOCK_TRIES 3
#define CLOCK_GOOD_DEVIATION_NS 20000

enum {
    SLOT_BEGIN,
    SLOT_END,
    SLOT_DONE,
    BRACKET_SLOTS = 4
};

static bool record_bracket(Family *family, Bracket *bracket)
{
    const Device *device = family->device;
    const Page *page = bracket->page;
    uint32_t slot = bracket->slot;
    bracket->begin = family_new_commands(family);
    bracket->end = family_new_commands(family);
    if (!family_begin_commands(family, bracket->begin) ||
        !family_begin_commands(family, bracket->end))
        return false;
    if (family->timing == TIMING_FULL)
        device->CmdResetQueryPool(bracket->begin, page->queries, page->first + slot, 2);
    page_write_timestamp(device, bracket->begin, page, slot + SLOT_BEGIN);
    page_write_timestamp(device, bracket->end, page, slot + SLOT_END);
    if (family->timing == TIMING_FULL) {
        page_copy_timestamps(device, bracket->end, page, slot, 2, page, slot);
        order_copies(device, bracket->end);
        device->CmdFillBuffer(bracket->end, page->buffer, page_offset(page, slot + SLOT_DONE),
                              sizeof *page->words, 1);
        order_copies(device, bracket->end);
    }
    return device->EndCommandBuffer(bracket->begin) == VK_SUCCESS &&
           device->EndCommandBuffer(bracket->end) == VK_SUCCESS;
}

static Bracket *bracket_new(Queue *queue)
{
    if (!queue->bracket_page || queue->bracket_slot == PAGE_SLOTS) {
        queue->bracket_page = family_take_page(queue->family);
        queue->bracket_slot = 0;
    }
    Bracket *bracket = queue->bracket_page ? malloc(sizeof *bracket) : NULL;
    if (!bracket)
        return NULL;
    *bracket = (Bracket){.page = queue->bracket_page, .slot = queue->bracket_slot};
    if (!record_bracket(queue->family, bracket)) {
        free(bracket);
        return NULL;
    }
    queue->bracket_slot += BRACKET_SLOTS;
    return bracket;
}

static void release(Queue *queue, Bracket *bracket)
{
    while (bracket->resolves) {
        Resolve *resolve = bracket->resolves;
        bracket->resolves = resolve->next;
        resolve_release(resolve);
    }
    bracket->next = queue->free_brackets;
    queue->free_brackets = bracket;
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
static bool is_done(const Family *family, const Bracket *bracket, bool may_ask_driver)
{
    const Device *device = family->device;
    const Page *page = bracket->page;
    uint64_t *words = page->words + bracket->slot;
    if (family->timing == TIMING_FULL)
        return __atomic_load_n(&words[SLOT_DONE], __ATOMIC_ACQUIRE) != 0;
    return may_ask_driver &&
           device->GetQueryPoolResults(device->handle, page->queries, page->first + bracket->slot,
                                       2, 2 * sizeof *words, words, sizeof *words,
                                       VK_QUERY_RESULT_64_BIT) == VK_SUCCESS;
}

static void report_done(const Queue *queue, const Bracket *bracket)
{
    const uint64_t *words = bracket->page->words + bracket->slot;
    GpuDone done = {.queue = about(GPU_DONE, GPU_OBJECT_QUEUE, HANDLE(queue->handle)),
                    .serial = bracket->serial,
                    .begin_ticks = words[SLOT_BEGIN],
                    .end_ticks = words[SLOT_END]};
    for (Resolve *resolve = bracket->resolves; resolve; resolve = resolve->next)
        resolve_report(resolve, &done);
    REPORT(done);
}

static void collect_queue(Queue *queue, bool may_ask_driver)
{
    while (queue->oldest && is_done(queue->family, queue->oldest, may_ask_driver)) {
        Bracket *bracket = queue->oldest;
        Device *device = queue->family->device;
        uint64_t state = report_state();
        if (state & GPU_WANTS_TIMING) {
            if (device->is_calibrated && may_ask_driver)
                report_clocks(device, state);
            report_done(queue, bracket);
        }
        queue->oldest = bracket->next;
        release(queue, bracket);
    }
}

static void collect(Device *device, bool may_ask_driver)
{
    pthread_mutex_lock(&device->lock);
    for (uint32_t index = 0; index < device->queue_count; index++)
        collect_queue(&device->queues[index], may_ask_driver);
    pthread_mutex_unlock(&device->lock);
}

void brackets_collect(Device *device)
{
    collect(device, true);
}

void brackets_collect_at_exit(Device *device)
{
    collect(device, false);
}

Bracket *bracket_take(Queue *queue)
{
    Device *device = queue->family->device;
    if (!queue->free_brackets)
        collect_queue(queue, true);
    Bracket *bracket = queue->free_brackets;
    if (bracket)
        queue->free_brackets = bracket->next;
    bracket = bracket ? bracket : bracket_new(queue);
    if (!bracket)
        return NULL;
    const Page *page = bracket->page;
    if (queue->family->timing == TIMING_BY_HOST)
        device->ResetQueryPoolEXT(device->handle, page->queries, page->first + bracket->slot, 2);
    page->words[bracket->slot + SLOT_DONE] = 0;
    bracket->serial = ++device->last_serial;
    bracket->next = NULL;
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = bracket;
    return queue->newest = bracket;
}

void brackets_cancel(Queue *queue, uint64_t first_serial)
{
    Device *device = queue->family->device;
    pthread_mutex_lock(&device->lock);
    Bracket **link = &queue->oldest;
    for (; *link && (*link)->serial < first_serial; link = &(*link)->next)
        queue->newest = *link;
    while (*link) {
        Bracket *bracket = *link;
        GpuDone message = {.queue = about(GPU_CANCEL, GPU_OBJECT_QUEUE, HANDLE(queue->handle)),
                           .serial = bracket->serial};
        if (wants_timing())
            REPORT(message);
        *link = bracket->next;
        release(queue, bracket);
    }
    pthread_mutex_unlock(&device->lock);
}

void brackets_free_all(Queue *queue)
{
    if (queue->oldest)
        brackets_cancel(queue, 0);
    while (queue->free_brackets) {
        Bracket *bracket = queue->free_brackets;
        queue->free_brackets = bracket->next;
        free(bracket);
    }
}

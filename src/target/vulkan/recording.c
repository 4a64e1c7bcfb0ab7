#include "target/vulkan/recording.h"

#include <stdlib.h>
#include <string.h>

#include "target/vulkan/report.h"

#define USUAL_LABEL_BYTES 256

/* Followed by what follows its GpuMark. */
typedef struct Mark {
    Page *page; /* NULL if it has no timestamp */
    uint8_t slot;
    bool is_saved; /* the timestamp is in the slot's word, and not in its query */
    uint8_t kind;
    uint32_t body_bytes;
} Mark;

typedef struct Call {
    Recording *secondary;
    size_t from; /* where its marks lie among the primary's */
    size_t to;
} Call;

static Mark *mark_at(const Recording *recording, size_t offset)
{
    return offset < recording->marks.size ? (Mark *)(recording->marks.data + offset) : NULL;
}

static Mark *mark_after(const Recording *recording, const Mark *mark)
{
    return mark_at(recording, (const char *)(mark + 1) + mark->body_bytes - recording->marks.data);
}

static Call *call_at(const Recording *recording, size_t index)
{
    return index < recording->calls.size / sizeof(Call) ? (Call *)recording->calls.data + index
                                                        : NULL;
}

Recording *recording_new(Family *family)
{
    pthread_mutex_lock(&family->device->lock);
    Recording *recording = family->free_recordings;
    if (recording)
        family->free_recordings = recording->next;
    pthread_mutex_unlock(&family->device->lock);
    recording = recording ? recording : calloc(1, sizeof *recording);
    if (!recording)
        return NULL;
    *recording = (Recording){.family = family,
                             .marks = {recording->marks.data, 0, recording->marks.capacity},
                             .calls = {recording->calls.data, 0, recording->calls.capacity},
                             .view_count = 1,
                             .reference_count = 1};
    return recording;
}

static void resolve_retire(Family *family, Resolve *resolve)
{
    family_return_pages(family, resolve->results);
    resolve->results = NULL;
    resolve->next = family->free_resolves;
    family->free_resolves = resolve;
}

static void release_locked(Recording *recording)
{
    if (--recording->reference_count > 0)
        return;
    Family *family = recording->family;
    for (size_t index = 0; call_at(recording, index); index++)
        release_locked(call_at(recording, index)->secondary);
    while (recording->idle_resolves) {
        Resolve *resolve = recording->idle_resolves;
        recording->idle_resolves = resolve->next;
        resolve_retire(family, resolve);
    }
    family_return_pages(family, recording->pages);
    recording->next = family->free_recordings;
    family->free_recordings = recording;
}

void recording_release(Recording *recording)
{
    Device *device = recording->family->device;
    pthread_mutex_lock(&device->lock);
    release_locked(recording);
    pthread_mutex_unlock(&device->lock);
}

/* Gives the mark the first of `count` slots, unless memory has run out. */
static bool take_slots(Recording *recording, Mark *mark, uint32_t count)
{
    if (recording->free_slots < count) {
        Device *device = recording->family->device;
        pthread_mutex_lock(&device->lock);
        Page *page = family_take_page(recording->family);
        pthread_mutex_unlock(&device->lock);
        if (!page)
            return false;
        page->next = recording->pages;
        recording->pages = page;
        recording->free_slots = PAGE_SLOTS;
    }
    mark->page = recording->pages;
    mark->slot = PAGE_SLOTS - recording->free_slots;
    recording->free_slots -= count;
    return true;
}

static void stamp(Recording *recording, VkCommandBuffer commands, Mark *mark)
{
    if (!recording->forbids_timestamps && !recording->is_muted &&
        take_slots(recording, mark, recording->view_count))
        page_write_timestamp(recording->family->device, commands, mark->page, mark->slot);
}

void recording_settle(Recording *recording, VkCommandBuffer commands, bool may_stamp)
{
    recording->is_blank = false;
    for (Mark *mark = mark_at(recording, 0); may_stamp && mark; mark = mark_after(recording, mark))
        stamp(recording, commands, mark);
}

void recording_pause(Recording *recording, VkCommandBuffer commands)
{
    Mark pause = {0};
    stamp(recording, commands, &pause);
    recording->pause_page = pause.page;
    recording->pause_slot = pause.slot;
}

void recording_end_primary(Recording *recording)
{
    Mark *mark = recording->is_blank && !recording->is_muted ? mark_at(recording, 0) : NULL;
    while (mark && take_slots(recording, mark, 1))
        mark = mark_after(recording, mark);
}

/* Its body has been written, past the end of the marks. */
static void add_mark(Recording *recording, VkCommandBuffer commands, GpuMarkKind kind,
                     size_t body_bytes)
{
    Mark *mark = byte_array_take(&recording->marks, sizeof *mark + body_bytes);
    *mark = (Mark){.kind = kind, .body_bytes = body_bytes};
    if (recording->is_suspended) {
        mark->page = recording->pause_page;
        mark->slot = recording->pause_slot;
    } else if (!recording->is_blank) {
        stamp(recording, commands, mark);
    }
}

static void *reserve_body(Recording *recording, size_t body_bytes)
{
    ByteArray *marks = &recording->marks;
    return byte_array_reserve(marks, sizeof(Mark) + body_bytes)
               ? marks->data + marks->size + sizeof(Mark)
               : NULL;
}

void recording_mark(Recording *recording, VkCommandBuffer commands, GpuMarkKind kind,
                    const GpuLabel *label)
{
    for (size_t room_bytes = USUAL_LABEL_BYTES;;) {
        uint64_t *body = reserve_body(recording, room_bytes);
        if (!body)
            return;
        size_t body_bytes = label ? 8 * bridge->encode(label, body, room_bytes / 8) : 0;
        if (body_bytes <= room_bytes) {
            add_mark(recording, commands, kind, body_bytes);
            return;
        }
        room_bytes = body_bytes;
    }
}

void recording_mark_pass(Recording *recording, VkCommandBuffer commands, VkRenderPass pass,
                         VkFramebuffer framebuffer)
{
    uint64_t handles[] = {HANDLE(pass), HANDLE(framebuffer)};
    void *body = reserve_body(recording, sizeof handles);
    if (!body)
        return;
    memcpy(body, handles, sizeof handles);
    add_mark(recording, commands, GPU_MARK_PASS_BEGIN, sizeof handles);
}

static void reset_pages(const Recording *recording, VkCommandBuffer commands)
{
    const Device *device = recording->family->device;
    for (const Page *page = recording->pages; page; page = page->next)
        device->CmdResetQueryPool(commands, page->queries, page->first,
                                  PAGE_SLOTS -
                                      (page == recording->pages ? recording->free_slots : 0));
    for (size_t index = 0; call_at(recording, index); index++)
        reset_pages(call_at(recording, index)->secondary, commands);
}

/* The secondary is about to use its queries again. */
static void save_timestamps(Recording *primary, VkCommandBuffer commands, const Call *earlier)
{
    const Device *device = primary->family->device;
    const Mark *end = mark_at(primary, earlier->to);
    for (Mark *mark = mark_at(primary, earlier->from); mark && mark != end;
         mark = mark_after(primary, mark)) {
        Mark query = *mark;
        if (!query.page || query.is_saved)
            continue;
        mark->page = NULL;
        mark->is_saved = take_slots(primary, mark, 1);
        if (mark->is_saved)
            page_copy_timestamps(device, commands, query.page, query.slot, 1, mark->page,
                                 mark->slot);
    }
    reset_pages(earlier->secondary, commands);
}

/* A blank secondary has no timestamps, so its marks become the primary's own. */
static void adopt_marks(Recording *primary, VkCommandBuffer commands, const Recording *secondary)
{
    for (const Mark *mark = mark_at(secondary, 0); mark; mark = mark_after(secondary, mark)) {
        void *body = reserve_body(primary, mark->body_bytes);
        if (!body)
            return;
        memcpy(body, mark + 1, mark->body_bytes);
        add_mark(primary, commands, mark->kind, mark->body_bytes);
    }
}

/* One without a recording may resume and suspend, if any does. */
static void follow_halves(Recording *primary, VkCommandBuffer commands, const Recording *secondary)
{
    bool is_doubtful = device_suspends_passes(primary->family->device);
    if (primary->is_blank) {
        primary->resumes = secondary ? secondary->resumes : is_doubtful;
        recording_settle(primary, commands, !primary->resumes);
    }
    primary->is_suspended = secondary ? secondary->is_suspended : is_doubtful;
    primary->pause_page = NULL;
}

void recording_call(Recording *primary, VkCommandBuffer commands, Recording *secondary)
{
    if (secondary && secondary->is_blank) {
        adopt_marks(primary, commands, secondary);
        return;
    }
    follow_halves(primary, commands, secondary);
    if (!secondary)
        return;
    size_t index = primary->calls.size / sizeof(Call);
    while (secondary->is_simultaneous && secondary->pages && index-- > 0) {
        if (call_at(primary, index)->secondary == secondary) {
            save_timestamps(primary, commands, call_at(primary, index));
            break;
        }
    }
    primary->is_simultaneous |= secondary->is_simultaneous;
    size_t size = secondary->marks.size;
    if (size == 0 || !byte_array_reserve(&primary->marks, size) ||
        !byte_array_reserve(&primary->calls, sizeof(Call)))
        return;
    *(Call *)byte_array_take(&primary->calls, sizeof(Call)) =
        (Call){secondary, primary->marks.size, primary->marks.size + size};
    memcpy(byte_array_take(&primary->marks, size), secondary->marks.data, size);

    Device *device = primary->family->device;
    pthread_mutex_lock(&device->lock);
    secondary->reference_count++;
    pthread_mutex_unlock(&device->lock);
}

/* Neighbouring timestamps, which one command can copy. */
typedef struct Run {
    Mark first;
    uint32_t count;
    Page *to;
    uint32_t to_slot;
} Run;

static void copy_run(const Device *device, VkCommandBuffer commands, Run *run)
{
    const Mark *first = &run->first;
    if (run->count == 0)
        return;
    if (first->is_saved) {
        VkBufferCopy copy = {page_offset(first->page, first->slot),
                             page_offset(run->to, run->to_slot), run->count * sizeof(uint64_t)};
        order_copies(device, commands);
        device->CmdCopyBuffer(commands, first->page->buffer, run->to->buffer, 1, &copy);
        order_copies(device, commands);
    } else {
        page_copy_timestamps(device, commands, first->page, first->slot, run->count, run->to,
                             run->to_slot);
    }
    run->to_slot += run->count;
    run->count = 0;
}

/* The results are the timestamps of the marks that have one, in order. */
static bool record_after(Resolve *resolve)
{
    const Recording *recording = resolve->recording;
    Family *family = recording->family;
    if (!family_begin_commands(family, resolve->after))
        return false;
    Run run = {.to_slot = PAGE_SLOTS};
    Page **tail = &resolve->results;
    Mark *mark = mark_at(recording, 0);
    for (; mark; mark = mark_after(recording, mark)) {
        if (!mark->page)
            continue;
        if (mark->page != run.first.page || mark->slot != run.first.slot + run.count ||
            mark->is_saved != run.first.is_saved || run.to_slot + run.count == PAGE_SLOTS)
            copy_run(family->device, resolve->after, &run);
        if (run.to_slot == PAGE_SLOTS) {
            run.to = *tail = family_take_page(family);
            if (!run.to)
                break;
            run.to_slot = 0;
            tail = &run.to->next;
        }
        if (run.count++ == 0)
            run.first = *mark;
    }
    copy_run(family->device, resolve->after, &run);
    return family->device->EndCommandBuffer(resolve->after) == VK_SUCCESS && !mark;
}

static bool record_before(Resolve *resolve)
{
    Family *family = resolve->recording->family;
    if (!family_begin_commands(family, resolve->before))
        return false;
    reset_pages(resolve->recording, resolve->before);
    return family->device->EndCommandBuffer(resolve->before) == VK_SUCCESS;
}

static bool record_stamps(Resolve *resolve)
{
    const Recording *recording = resolve->recording;
    Family *family = recording->family;
    resolve->stamps = resolve->stamps ? resolve->stamps : family_new_commands(family);
    if (!family_begin_commands(family, resolve->stamps))
        return false;
    for (const Mark *held = mark_at(recording, 0); held && held->page;
         held = mark_after(recording, held))
        page_write_timestamp(family->device, resolve->stamps, held->page, held->slot);
    return family->device->EndCommandBuffer(resolve->stamps) == VK_SUCCESS;
}

static bool take_results(Resolve *resolve)
{
    const Recording *recording = resolve->recording;
    Page **tail = &resolve->results;
    size_t count = 0;
    for (const Mark *mark = mark_at(recording, 0); mark; mark = mark_after(recording, mark)) {
        if (!mark->page || count++ % PAGE_SLOTS != 0)
            continue;
        *tail = family_take_page(recording->family);
        if (!*tail)
            return false;
        tail = &(*tail)->next;
    }
    return true;
}

static bool record_commands(Resolve *resolve)
{
    Family *family = resolve->recording->family;
    resolve->before = resolve->before ? resolve->before : family_new_commands(family);
    resolve->after = resolve->after ? resolve->after : family_new_commands(family);
    return record_before(resolve) && record_after(resolve) &&
           (!resolve->recording->is_blank || record_stamps(resolve));
}

static void give_up_queries(Recording *recording, Resolve *resolve)
{
    resolve->is_unfetched = false;
    if (recording->unfetched == resolve)
        recording->unfetched = NULL;
    for (size_t index = 0; call_at(recording, index); index++)
        give_up_queries(call_at(recording, index)->secondary, resolve);
}

/* The execution is complete, so this does not wait. */
static void fetch_by_host(Resolve *resolve)
{
    Recording *recording = resolve->recording;
    const Device *device = recording->family->device;
    const Page *page = resolve->results;
    uint32_t slot = 0;
    for (const Mark *mark = mark_at(recording, 0); mark; mark = mark_after(recording, mark)) {
        if (!mark->page)
            continue;
        if (slot == PAGE_SLOTS) {
            page = page->next;
            slot = 0;
        }
        uint64_t *word = &page->words[slot++];
        if (device->GetQueryPoolResults(device->handle, mark->page->queries,
                                        mark->page->first + mark->slot, 1, sizeof *word, word,
                                        sizeof *word, VK_QUERY_RESULT_64_BIT) != VK_SUCCESS)
            *word = GPU_NO_TICKS;
    }
    give_up_queries(recording, resolve);
}

/* What has queries here cannot be pending twice, so its last execution is complete. */
static void reset_by_host(Recording *recording, Resolve *resolve)
{
    const Device *device = recording->family->device;
    if (recording->pages && recording->unfetched && recording->unfetched != resolve)
        fetch_by_host(recording->unfetched);
    recording->unfetched = resolve;
    resolve->is_unfetched = true;
    for (const Page *page = recording->pages; page; page = page->next)
        device->ResetQueryPoolEXT(device->handle, page->queries, page->first, PAGE_SLOTS);
    for (size_t index = 0; call_at(recording, index); index++)
        reset_by_host(call_at(recording, index)->secondary, resolve);
}

static Resolve *resolve_new(Recording *recording)
{
    Family *family = recording->family;
    Resolve *resolve = family->free_resolves;
    if (resolve)
        family->free_resolves = resolve->next;
    resolve = resolve ? resolve : calloc(1, sizeof *resolve);
    if (!resolve)
        return NULL;
    resolve->recording = recording;
    if (family->timing == TIMING_BY_HOST ? take_results(resolve) : record_commands(resolve))
        return resolve;
    resolve_retire(family, resolve);
    return NULL;
}

Resolve *resolve_take(Recording *recording)
{
    Resolve *resolve = recording->idle_resolves;
    if (resolve)
        recording->idle_resolves = resolve->next;
    resolve = resolve ? resolve : resolve_new(recording);
    if (!resolve)
        return NULL;
    resolve->next = NULL;
    if (recording->family->timing == TIMING_BY_HOST)
        reset_by_host(recording, resolve);
    resolve->is_late = resolve->is_repeat = resolve->is_copied = resolve->is_spoiled = false;
    recording->reference_count++;
    return resolve;
}

static bool uses_queries_of(const Recording *recording, const Recording *owner)
{
    bool uses = recording == owner;
    for (size_t index = 0; !uses && call_at(recording, index); index++)
        uses = uses_queries_of(call_at(recording, index)->secondary, owner);
    return uses;
}

bool recordings_share_queries(const Recording *one, const Recording *other)
{
    if (!one->is_simultaneous || !other->is_simultaneous)
        return false;
    bool shares = one->pages && uses_queries_of(other, one);
    for (size_t index = 0; !shares && call_at(one, index); index++)
        shares = recordings_share_queries(call_at(one, index)->secondary, other);
    return shares;
}

void resolve_report(Resolve *resolve, GpuDone *done)
{
    if (resolve->is_unfetched)
        fetch_by_host(resolve);
    const Recording *recording = resolve->recording;
    const Page *page = resolve->results;
    uint32_t slot = 0;
    GpuMark message = {.queue = about(GPU_MARK, GPU_OBJECT_QUEUE, done->queue.handle)};
    for (Mark *mark = mark_at(recording, 0); mark; mark = mark_after(recording, mark)) {
        if (mark->page && slot == PAGE_SLOTS) {
            page = page->next;
            slot = 0;
        }
        message.kind = mark->kind;
        message.ticks = mark->page ? page->words[slot++] : GPU_NO_TICKS;
        if (resolve->is_spoiled || (recording->is_blank && resolve->is_late))
            message.ticks = GPU_NO_TICKS;
        bridge->send(&message, sizeof message, mark + 1, mark->body_bytes);
        done->mark_count++;
    }
}

void resolve_release(Resolve *resolve)
{
    Recording *recording = resolve->recording;
    if (resolve->is_unfetched)
        give_up_queries(recording, resolve);
    resolve->next = recording->idle_resolves;
    recording->idle_resolves = resolve;
    release_locked(recording);
}

void recordings_free_all(Family *family)
{
    while (family->free_resolves) {
        Resolve *resolve = family->free_resolves;
        family->free_resolves = resolve->next;
        free(resolve);
    }
    while (family->free_recordings) {
        Recording *recording = family->free_recordings;
        family->free_recordings = recording->next;
        free(recording->marks.data);
        free(recording->calls.data);
        free(recording);
    }
}

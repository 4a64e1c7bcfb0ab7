#include "record/gpu/title.h"

#include "record/gpu/fences.h"
#include "record/gpu/memory.h"
#include "record/gpu/queue.h"

#define DEVICE_LIMIT 65536
#define WAITING_WORDS_LIMIT (4 << 20)

typedef struct PendingMessage {
    GpuOrigin origin;
    guint first_word;
    guint word_count;
} PendingMessage;

static guint hash_object(const void *key)
{
    const Object *object = key;
    return (object->handle + object->kind) * 0x9e3779b97f4a7c15 >> 32;
}

static gboolean is_same_object(const void *left, const void *right)
{
    const Object *first = left, *second = right;
    return first->handle == second->handle && first->kind == second->kind;
}

static void object_free(void *object)
{
    g_free(((Object *)object)->name);
    g_free(object);
}

GpuTitle *gpu_title_new(Builder *builder, uint64_t wants, Process *process, TitleNames *names,
                        TitleReader *reader)
{
    GpuTitle *title = g_new(GpuTitle, 1);
    *title =
        (GpuTitle){.builder = builder,
                   .wants = wants,
                   .process = process,
                   .names = names,
                   .reader = reader,
                   .pending = g_array_new(FALSE, FALSE, sizeof(PendingMessage)),
                   .words = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                   .objects = g_hash_table_new_full(hash_object, is_same_object, object_free, NULL),
                   .queues = g_ptr_array_new(),
                   .lost.source = "gpu",
                   .untimed_binds.source = "sparse binds",
                   .open_spans = {memory_write_open_spans, title}};
    g_queue_push_tail(&builder->span_providers, &title->open_spans);
    return title;
}

static void take_device(GpuTitle *title, const Message *message)
{
    const GpuDevice *fact = message->body;
    Object *object = object_get(title, GPU_OBJECT_DEVICE, fact->device.handle);
    if (!object || object->device || title->device_count == DEVICE_LIMIT)
        return;
    title->device_count++;
    object->device = g_new(Device, 1);
    *object->device = (Device){.name = g_strndup(fact->name, sizeof fact->name),
                               .is_calibrated = fact->is_calibrated,
                               .clock = device_clock_make(fact->tick_ns)};
    memory_add_heaps(title, object->device, message);
}

static void take_name(GpuTitle *title, const Message *message)
{
    Object *object = object_get(title, message->head->kind, message->head->handle);
    if (!object)
        return;
    g_free(object->name);
    object->name =
        g_strndup((const char *)message->tail, MIN(8 * message->tail_words, GPU_NAME_BYTES));
    if (!*object->name)
        g_clear_pointer(&object->name, g_free);
    if (object->kind == GPU_OBJECT_QUEUE && object->queue && object->name)
        queue_rename(title, object->queue, object->name);
}

static void end_device(GpuTitle *title, Device *device, int64_t time_ns, bool truncated)
{
    queues_finish(title, device);
    memory_end_device(title, device, time_ns, truncated);
    g_free(device->name);
    g_free(device);
}

/* A queue goes with its device. */
static void take_forget(GpuTitle *title, const Message *message)
{
    Object *object = object_find(title, message->head->kind, message->head->handle);
    if (!object || object->kind == GPU_OBJECT_QUEUE)
        return;
    if (object->facts && object->kind == GPU_OBJECT_DEVICE)
        end_device(title, object->device, message->origin.time_ns, false);
    else if (object->facts && object_is_sync(object))
        sync_free(object->sync);
    else if (object->facts)
        memory_end(title, object, message->origin.time_ns, false);
    g_hash_table_remove(title->objects, object);
}

static void take_trouble(GpuTitle *title, const Message *message)
{
    static const char *const troubles[] = {
        [GPU_TROUBLE_DEVICE_LOST] = "lost its Vulkan device, so its unfinished GPU work has no "
                                    "times; look for the fault with the validation layer",
        [GPU_TROUBLE_NO_MEMORY] = "had no GPU memory left for timestamps, so some of its GPU work "
                                  "is missing; free a megabyte of it",
        [GPU_TROUBLE_NO_OPENGL_TIMESTAMPS] =
            "has an OpenGL context without timestamps, so its GPU work is missing; it needs OpenGL 3.3, ARB_timer_query or EXT_disjoint_timer_query"};
    uint64_t kind = ((const GpuTrouble *)message->body)->kind;
    if (kind < G_N_ELEMENTS(troubles))
        builder_warn(title->builder, "process %ld %s", title->process->row.pid, troubles[kind]);
}

/* A frame follows one swapchain, until another presents twice without it. */
static void end_frame(GpuTitle *title, const Message *message)
{
    Presents *frames = &title->frames;
    const GpuOrigin *now = &message->origin;
    uint64_t swapchain = ((const GpuPresent *)message->body)->swapchain;
    if (frames->previous.time_ns && swapchain != frames->swapchain && swapchain != frames->rival) {
        frames->rival = swapchain;
        frames->rival_origin = *now;
        return;
    }
    GpuOrigin from = swapchain == frames->swapchain ? frames->previous : frames->rival_origin;
    *frames = (Presents){.count = frames->count + 1, .swapchain = swapchain, .previous = *now};
    if (!from.time_ns)
        return;
    int64_t duration_ns = MAX(now->time_ns - from.time_ns, 0);
    int64_t stall_ns = from.thread_id == now->thread_id ? now->off_core_ns - from.off_core_ns : 0;
    EventRow row = {.span = {now->thread_id, from.time_ns, duration_ns},
                    .depth = -1,
                    .site_id = gpu_site_id(title, PRESENT_FORMAT, true),
                    .stall_ns = CLAMP(stall_ns, 0, duration_ns),
                    .first_argument = frames->count};
    gpu_number_row(title, STREAM_EVENTS, &row);
    writer_add(title->builder->writer, STREAM_TITLE_FRAMES, &row);
}

static void take_present(GpuTitle *title, const Message *message)
{
    end_frame(title, message);
    queue_take_present(title, message);
}

#define EITHER (GPU_WANTS_TIMING | GPU_WANTS_MEMORY)

static const struct {
    size_t size_bytes;
    uint64_t wants;
    void (*take)(GpuTitle *title, const Message *message);
} types[GPU_MESSAGE_TYPE_COUNT] = {
    [GPU_DEVICE] = {sizeof(GpuDevice), EITHER, take_device},
    [GPU_QUEUE] = {sizeof(GpuQueue), GPU_WANTS_TIMING, queue_take_queue},
    [GPU_TIMELINE] = {sizeof(GpuTimeline), GPU_WANTS_TIMING, fences_take_timeline},
    [GPU_ALLOCATION] = {sizeof(GpuAllocation), GPU_WANTS_MEMORY, memory_take_allocation},
    [GPU_RESOURCE] = {sizeof(GpuResource), GPU_WANTS_MEMORY, memory_take_resource},
    [GPU_NAME] = {sizeof(GpuObject), EITHER, take_name},
    [GPU_FORGET] = {sizeof(GpuObject), EITHER, take_forget},
    [GPU_RESET] = {sizeof(GpuObject), GPU_WANTS_TIMING, fences_take_reset},
    [GPU_CLOCK] = {sizeof(GpuClock), GPU_WANTS_TIMING, queue_take_clock},
    [GPU_SUBMIT] = {sizeof(GpuSubmit), GPU_WANTS_TIMING, queue_take_submit},
    [GPU_CANCEL] = {sizeof(GpuDone), GPU_WANTS_TIMING, queue_take_cancel},
    [GPU_MARK] = {sizeof(GpuMark), GPU_WANTS_TIMING, queue_take_mark},
    [GPU_DONE] = {sizeof(GpuDone), GPU_WANTS_TIMING, queue_take_done},
    [GPU_QUEUE_MARK] = {sizeof(GpuMark), GPU_WANTS_TIMING, queue_take_label},
    [GPU_PRESENT] = {sizeof(GpuPresent), GPU_WANTS_TIMING, take_present},
    [GPU_SIGNAL] = {sizeof(GpuWait), GPU_WANTS_TIMING, fences_take_signal},
    [GPU_WAIT] = {sizeof(GpuWait), GPU_WANTS_TIMING, fences_take_wait},
    [GPU_WAKE] = {sizeof(GpuWait), GPU_WANTS_TIMING, fences_take_wait},
    [GPU_BUDGET] = {sizeof(GpuBudget), GPU_WANTS_MEMORY, memory_take_budget},
    [GPU_TROUBLE] = {sizeof(GpuTrouble), EITHER, take_trouble},
    [GPU_BIND] = {sizeof(GpuSubmit), GPU_WANTS_TIMING, queue_take_bind},
};

void gpu_title_add(GpuTitle *title, const GpuOrigin *origin, const uint64_t *words, size_t count)
{
    GpuObject head = {0};
    memcpy(&head, words, MIN(sizeof head, 8 * count));
    if (head.type >= GPU_MESSAGE_TYPE_COUNT || head.kind >= GPU_OBJECT_KIND_COUNT ||
        !(types[head.type].wants & title->wants) || 8 * count < types[head.type].size_bytes)
        return;
    g_array_append_vals(title->pending, &(PendingMessage){*origin, title->words->len, count}, 1);
    g_array_append_vals(title->words, words, count);
}

static int compare_pending(const void *left, const void *right)
{
    int64_t later_ns = ((const PendingMessage *)left)->origin.time_ns -
                       ((const PendingMessage *)right)->origin.time_ns;
    return (later_ns > 0) - (later_ns < 0);
}

static void read_pending(GpuTitle *title)
{
    g_array_sort(title->pending, compare_pending); /* which is stable */
    FOR_EACH (const PendingMessage, pending, title->pending) {
        const uint64_t *words = &g_array_index(title->words, uint64_t, pending->first_word);
        Message message = {.origin = pending->origin, .body = words};
        size_t fixed_words = types[message.head->type].size_bytes / 8;
        message.tail = words + fixed_words;
        message.tail_words = pending->word_count - fixed_words;
        types[message.head->type].take(title, &message);
    }
    g_array_set_size(title->pending, 0);
    g_array_set_size(title->words, 0);
}

void gpu_title_drain(GpuTitle *title, int64_t watermark_ns, bool is_behind)
{
    if (is_behind && title->words->len < WAITING_WORDS_LIMIT)
        return;
    read_pending(title);
    queues_store(title, watermark_ns);
    builder_lose_tally(title->builder, &title->lost);
    builder_lose_tally(title->builder, &title->untimed_binds);
}

void gpu_title_finish(GpuTitle *title, int64_t end_ns)
{
    read_pending(title);
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    FOR_EACH_VALUE (const Object, object, title->objects) {
        if (object->facts && object->kind == GPU_OBJECT_DEVICE)
            g_ptr_array_add(devices, object->device);
    }
    for (guint index = 0; index < devices->len; index++)
        end_device(title, devices->pdata[index], end_ns, true);
    FOR_EACH_VALUE (const Object, object, title->objects) {
        if (object->facts && object_is_sync(object))
            sync_free(object->sync);
    }
    builder_lose_tally(title->builder, &title->lost);
    builder_lose_tally(title->builder, &title->untimed_binds);
    g_queue_remove(&title->builder->span_providers, &title->open_spans);
    g_hash_table_unref(title->objects);
    g_ptr_array_unref(title->queues);
    g_array_unref(title->pending);
    g_array_unref(title->words);
    g_free(title);
}

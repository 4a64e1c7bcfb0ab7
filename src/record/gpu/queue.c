#include "record/gpu/queue.h"

#include "base/duration.h"
#include "record/gpu/fences.h"
#include "store/streams/rows_lanes.h"

/* Without calibration a batch waits this long, as each later one places the clock more closely. */
#define SETTLING_NS (250 * MILLISECOND_NS)
/* How long a batch that is done waits for message of one that it depends on. */
#define PATIENCE_NS SECOND_NS
#define STEP_LIMIT 65536
#define MARK_LIMIT (1 << 20)
#define QUEUE_LIMIT 1024

/* VkQueueFlagBits, by GpuQueueKind. */
#define KIND_FLAG(kind) (1U << (kind))

/* A batch; or else a mark on the queue, or a present. */
typedef struct QueueEntry {
    Work *work;
    Mark mark;
    bool is_present;
    int64_t time_ns;
} QueueEntry;

static Queue *queue_of(const GpuTitle *title, const Message *message)
{
    return object_facts(title, GPU_OBJECT_QUEUE, message->head->handle);
}

void queue_rename(GpuTitle *title, const Queue *queue, const char *name)
{
    GpuQueueRow row = queue->row;
    row.name = name;
    row.device = queue->device->name;
    writer_add(title->builder->writer, STREAM_GPU_QUEUES, &row);
}

static void introduce(GpuTitle *title, const Queue *queue, const char *given_name)
{
    static const char *const kinds[] = {"Graphics queue", "Compute queue", "Transfer queue",
                                        "Queue"};
    int number = ++title->queue_counts[queue->row.kind];
    g_autofree char *name = number > 1 ? g_strdup_printf("%s %d", kinds[queue->row.kind], number)
                                       : g_strdup(kinds[queue->row.kind]);
    queue_rename(title, queue, given_name ? given_name : name);
}

void queue_take_queue(GpuTitle *title, const Message *message)
{
    const GpuQueue *fact = message->body;
    Device *device = object_facts(title, GPU_OBJECT_DEVICE, fact->device);
    Object *object = device ? object_get(title, GPU_OBJECT_QUEUE, fact->queue.handle) : NULL;
    if (!object || object->queue || title->queues->len == QUEUE_LIMIT)
        return;
    GpuQueueKind kind = GPU_QUEUE_GRAPHICS;
    while (kind < GPU_QUEUE_OTHER && !(fact->flags & KIND_FLAG(kind)))
        kind++;
    Queue *queue = object->queue = g_new(Queue, 1);
    *queue = (Queue){.row = {.id = writer_new_id(title->builder->writer, STREAM_GPU_QUEUES),
                             .process_id = title->process->row.id,
                             .kind = kind,
                             .family = fact->family,
                             .index = fact->index,
                             .is_calibrated = device->is_calibrated},
                     .handle = object->handle,
                     .device = device,
                     .valid_bits = MIN(fact->valid_bits, 64)};
    regions_init(&queue->regions, title, queue->row.id);
    g_ptr_array_add(title->queues, queue);
    introduce(title, queue, object->name);
}

/* A reading has the valid bits of the queues, and the fewest are safe for all. */
void queue_take_clock(GpuTitle *title, const Message *message)
{
    const GpuClock *reading = message->body;
    Device *device = object_facts(title, GPU_OBJECT_DEVICE, reading->device.handle);
    unsigned bits = 64;
    FOR_EACH_POINTER (const Queue, queue, title->queues) {
        if (queue->device == device && queue->valid_bits)
            bits = MIN(bits, queue->valid_bits);
    }
    /* In a time namespace, the title's CLOCK_MONOTONIC is not the recorder's. */
    if (device && reading->time_ns > message->origin.time_ns - SECOND_NS &&
        reading->time_ns < message->origin.time_ns + MILLISECOND_NS)
        device_clock_read(&device->clock, (ClockPair){reading->ticks, reading->time_ns}, bits);
}

static bool add_step(GpuTitle *title, Queue *queue, QueueEntry step)
{
    if (queue->steps.length == STEP_LIMIT) {
        tally_loss(&title->lost, step.time_ns);
        mark_clear(&step.mark);
        return false;
    }
    g_queue_push_tail(&queue->steps, g_memdup2(&step, sizeof step));
    queue->running = queue->running ? queue->running : queue->steps.tail;
    return true;
}

static Work *work_new(GpuTitle *title, const Queue *queue, const Message *message)
{
    const GpuSubmit *submit = message->body;
    const char *name = object_name(title, GPU_OBJECT_COMMAND_BUFFER, submit->first_command_buffer);
    Work *work = g_rc_box_new0(Work);
    work->serial = submit->serial;
    work->begin.time_ns = message->origin.time_ns;
    work->row = (GpuWorkRow){.event = {.span.lane = queue->row.id,
                                       .site_id = name ? gpu_site_id(title, name, false) : 0},
                             .submit_thread_id = message->origin.thread_id,
                             .command_buffer_count = submit->command_buffer_count};
    return work;
}

void queue_take_submit(GpuTitle *title, const Message *message)
{
    const GpuSubmit *submit = message->body;
    Queue *queue = queue_of(title, message);
    if (!queue)
        return;
    if (!queue->valid_bits)
        builder_unavailable(
            title->builder, FEATURE_GPU_TIMESTAMPS,
            "Queue family %ld of %s gives no timestamps, so its work is missing; submit "
            "to a graphics or compute queue to time it.",
            queue->row.family, queue->device->name);
    Work *work = submit->serial && queue->valid_bits ? work_new(title, queue, message) : NULL;
    if (work && !add_step(title, queue, (QueueEntry){.work = work, .time_ns = work->begin.time_ns}))
        g_clear_pointer(&work, work_unref);
    /* A fence that comes alone is signalled by the batch before it. */
    if (submit->serial || submit->command_buffer_count || message->tail_words)
        signal_set(&queue->idle, (Signal){.work = work});
    fences_submit(title, message, work, queue->idle.work);
}

/* Its signals come at times that are not known, and must not be taken for those of a batch. */
void queue_take_bind(GpuTitle *title, const Message *message)
{
    Queue *queue = queue_of(title, message);
    if (!queue)
        return;
    tally_loss(&title->untimed_binds, message->origin.time_ns);
    signal_set(&queue->idle, (Signal){0});
    fences_submit(title, message, NULL, NULL);
}

void queue_take_mark(GpuTitle *title, const Message *message)
{
    Queue *queue = queue_of(title, message);
    if (queue && !queue->marks) {
        queue->marks = g_array_new(FALSE, FALSE, sizeof(Mark));
        g_array_set_clear_func(queue->marks, mark_clear);
    }
    Mark mark;
    if (queue && queue->marks->len < MARK_LIMIT && mark_read(&mark, title, message))
        g_array_append_val(queue->marks, mark);
}

/* Batches end in order, so message of an earlier one that is still running has been lost. */
static Work *pass_on_to(GpuTitle *title, Queue *queue, uint64_t serial)
{
    for (; queue->running; queue->running = queue->running->next) {
        Work *work = ((QueueEntry *)queue->running->data)->work;
        if (!work || work->state != WORK_SUBMITTED)
            continue;
        if (work->serial >= serial)
            return work->serial == serial ? work : NULL;
        work->state = WORK_ABANDONED;
        tally_loss(&title->lost, work->begin.time_ns);
    }
    return NULL;
}

void queue_take_done(GpuTitle *title, const Message *message)
{
    const GpuDone *done = message->body;
    Queue *queue = queue_of(title, message);
    if (!queue)
        return;
    g_autoptr(GArray) marks = g_steal_pointer(&queue->marks);
    Work *work = pass_on_to(title, queue, done->serial);
    if (!work)
        return;
    work->state = WORK_DONE;
    work->begin.ticks = done->begin_ticks;
    work->end = (ClockPair){done->end_ticks, MAX(message->origin.time_ns, work->begin.time_ns)};
    if ((marks ? marks->len : 0) == done->mark_count)
        work->marks = g_steal_pointer(&marks);
    else
        tally_loss(&title->lost, work->begin.time_ns);
    device_clock_confine(&queue->device->clock, work->begin, work->end, queue->valid_bits);
    fences_find_signals(title, work);
}

void queue_take_cancel(GpuTitle *title, const Message *message)
{
    const Queue *queue = queue_of(title, message);
    uint64_t serial = ((const GpuDone *)message->body)->serial;
    for (const GList *link = queue ? queue->steps.tail : NULL; link; link = link->prev) {
        Work *work = ((QueueEntry *)link->data)->work;
        if (work && work->serial == serial && work->state == WORK_SUBMITTED)
            work->state = WORK_ABANDONED;
        if (work && work->serial <= serial)
            break;
    }
}

void queue_take_label(GpuTitle *title, const Message *message)
{
    Queue *queue = queue_of(title, message);
    QueueEntry step = {.time_ns = message->origin.time_ns};
    if (queue && mark_read(&step.mark, title, message))
        add_step(title, queue, step);
}

void queue_take_present(GpuTitle *title, const Message *message)
{
    Queue *queue = queue_of(title, message);
    fences_present(title, message);
    Mark mark = {.kind = GPU_MARK_INSTANT,
                 .site_id = gpu_site_id(title, PRESENT_FORMAT, true),
                 .first_argument = title->frames.count};
    if (queue)
        add_step(title, queue, (QueueEntry){NULL, mark, true, message->origin.time_ns});
}

/* Whatever a clock says, work lies between its submit and the time when it was seen to be done. */
static int64_t time_of(const Queue *queue, uint64_t ticks, int64_t from_ns, int64_t to_ns)
{
    int64_t time_ns =
        device_clock_ns(&queue->device->clock, (ClockPair){ticks, to_ns}, queue->valid_bits);
    return CLAMP(time_ns, from_ns, to_ns);
}

static void store_work(GpuTitle *title, Queue *queue, Work *work)
{
    EventRow *event = &work->row.event;
    int64_t submit_ns = work->begin.time_ns;
    int64_t earliest_ns = CLAMP(fences_latest_signal_ns(work), submit_ns, work->end.time_ns);
    int64_t end_ns = time_of(queue, work->end.ticks, earliest_ns, work->end.time_ns);
    int64_t start_ns = time_of(queue, work->begin.ticks, earliest_ns, end_ns);
    gpu_number_row(title, STREAM_GPU_WORK, event);
    if (!event->site_id) {
        event->site_id = gpu_site_id(title, "Batch %d", true);
        event->first_argument = event->id;
    }
    event->span = (Span){queue->row.id, start_ns, end_ns - start_ns};
    event->depth = rows_take(&queue->rows, 0, start_ns, end_ns);
    work->row.latency_ns = start_ns - submit_ns;

    regions_enter(&queue->regions, &work->row);
    for (guint index = 0; work->marks && index < work->marks->len; index++) {
        Mark *mark = &g_array_index(work->marks, Mark, index);
        bool is_timed = mark->ticks != GPU_NO_TICKS;
        regions_mark(&queue->regions, mark,
                     is_timed ? time_of(queue, mark->ticks, start_ns, end_ns) : 0);
    }
    regions_leave(&queue->regions);
    writer_add(title->builder->writer, STREAM_GPU_WORK, &work->row);
    LinkRow submit = gpu_submit_link(&work->row, title->process->row.id);
    writer_add(title->builder->writer, STREAM_LINKS, &submit);
    work->state = WORK_STORED;
}

static bool is_ready(const Queue *queue, const Work *work, int64_t now_ns, bool gives_up)
{
    if (!work || work->state != WORK_DONE)
        return !work || work->state == WORK_ABANDONED;
    int64_t waited_ns = now_ns - work->end.time_ns;
    if (waited_ns < SETTLING_NS && !queue->device->clock.has_readings)
        return false;
    return fences_are_settled(work) || (waited_ns > PATIENCE_NS && gives_up);
}

static void take_first_step(GpuTitle *title, Queue *queue)
{
    if (queue->running == queue->steps.head)
        queue->running = queue->running->next;
    g_autofree QueueEntry *step = g_queue_pop_head(&queue->steps);
    Work *work = step->work;
    if (!work) {
        regions_mark_queue(&queue->regions, &step->mark, step->is_present, step->time_ns);
        mark_clear(&step->mark);
        return;
    }
    if (work->state == WORK_DONE)
        store_work(title, queue, work);
    else
        work->state = WORK_ABANDONED;
    fences_store_links(title, work);
    g_clear_pointer(&work->marks, g_array_unref);
    work_unref(work);
}

/* Returns whether it stored any. With `gives_up`, it stores one that has waited too long. */
static bool store_ready(GpuTitle *title, int64_t now_ns, bool gives_up)
{
    bool has_stored = false;
    FOR_EACH_POINTER (Queue, queue, title->queues) {
        while (queue->steps.head &&
               is_ready(queue, ((QueueEntry *)queue->steps.head->data)->work, now_ns, gives_up)) {
            take_first_step(title, queue);
            has_stored = true;
            gives_up = false;
        }
    }
    return has_stored;
}

void queues_store(GpuTitle *title, int64_t now_ns)
{
    while (store_ready(title, now_ns, false) || store_ready(title, now_ns, true))
        continue;
}

void queues_finish(GpuTitle *title, const Device *device)
{
    queues_store(title, INT64_MAX);
    for (guint index = title->queues->len; index-- > 0;) {
        Queue *queue = title->queues->pdata[index];
        if (queue->device != device)
            continue;
        while (queue->steps.head)
            take_first_step(title, queue);
        regions_finish(&queue->regions);
        g_clear_pointer(&queue->marks, g_array_unref);
        work_unref(queue->idle.work);
        g_hash_table_remove(title->objects, object_find(title, GPU_OBJECT_QUEUE, queue->handle));
        g_ptr_array_remove_index(title->queues, index);
        g_free(queue);
    }
}

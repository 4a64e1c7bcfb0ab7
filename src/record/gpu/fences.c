#include "record/gpu/fences.h"

#include "store/streams/rows_lanes.h"

/* A timeline remembers between half this many signals and all of them. */
#define SIGNAL_LIMIT 4096
#define WAKE_LIMIT 1024

typedef struct Sync {
    Signal latest;    /* of a fence or a binary semaphore */
    bool is_consumed; /* by a wait on a queue */
    GArray *signals;  /* of a timeline, by rising value; else NULL */
    uint64_t floor;   /* the signals of values up to this are not known */
    bool lacks_floor; /* it is older than the capture, and no signal has been seen yet */
} Sync;

/* A link, of which the batch that holds it is one end. */
typedef struct Link {
    LinkRow row; /* owns its name */
    Signal signal;
    int64_t began_ns;
    int64_t woke_ns;
} Link;

static void signal_clear(void *signal)
{
    work_unref(((Signal *)signal)->work);
}

static void link_clear(void *value)
{
    Link *link = value;
    g_free((char *)link->row.name);
    signal_clear(&link->signal);
}

static void add_link(GArray **links, const Link *link)
{
    if (!*links) {
        *links = g_array_sized_new(FALSE, FALSE, sizeof(Link), 1);
        g_array_set_clear_func(*links, link_clear);
    }
    g_array_append_vals(*links, link, 1);
    Link *kept = &g_array_index(*links, Link, (*links)->len - 1);
    kept->row.name = g_strdup(link->row.name);
    work_ref(kept->signal.work);
}

static Link *link_at(const GArray *links, guint index)
{
    return links && index < links->len ? &g_array_index(links, Link, index) : NULL;
}

void sync_free(Sync *sync)
{
    signal_clear(&sync->latest);
    g_clear_pointer(&sync->signals, g_array_unref);
    g_free(sync);
}

static Sync *sync_get(GpuTitle *title, GpuObjectKind kind, uint64_t handle)
{
    Object *object = handle ? object_get(title, kind, handle) : NULL;
    if (object && !object->sync)
        object->sync = g_new0(Sync, 1);
    return object ? object->sync : NULL;
}

void fences_take_timeline(GpuTitle *title, const Message *message)
{
    const GpuTimeline *fact = message->body;
    Sync *sync = sync_get(title, GPU_OBJECT_SEMAPHORE, fact->semaphore.handle);
    if (!sync || sync->signals)
        return;
    sync->signals = g_array_new(FALSE, FALSE, sizeof(Signal));
    g_array_set_clear_func(sync->signals, signal_clear);
    sync->floor = fact->initial_value;
    sync->lacks_floor = fact->semaphore.is_replayed;
}

/* The place of the first signal that has at least that value. */
static guint place_of(const Sync *sync, uint64_t value)
{
    return PARTITION_POINT(i, sync->signals->len,
                           g_array_index(sync->signals, Signal, i).value < value);
}

static void add_signal(Sync *sync, Signal signal)
{
    if (!sync)
        return;
    if (!sync->signals) {
        signal_set(&sync->latest, signal);
        sync->is_consumed = false;
        return;
    }
    if (sync->lacks_floor && signal.value > 0)
        sync->floor = sync->signals->len ? MIN(sync->floor, signal.value - 1) : signal.value - 1;
    if (sync->signals->len == SIGNAL_LIMIT) {
        sync->floor = g_array_index(sync->signals, Signal, SIGNAL_LIMIT / 2 - 1).value;
        sync->lacks_floor = false;
        g_array_remove_range(sync->signals, 0, SIGNAL_LIMIT / 2);
    }
    work_ref(signal.work);
    g_array_insert_val(sync->signals, place_of(sync, signal.value), signal);
}

static Signal *timeline_signal(const Sync *sync, uint64_t value)
{
    guint place = place_of(sync, value);
    return value > sync->floor && place < sync->signals->len
               ? &g_array_index(sync->signals, Signal, place)
               : NULL;
}

static Link link_to(const Object *object, uint64_t value)
{
    bool is_timeline = object->kind == GPU_OBJECT_SEMAPHORE && object->sync->signals;
    return (Link){.row = {.kind = LINK_FENCE,
                          .fence_kind = object->kind == GPU_OBJECT_QUEUE   ? FENCE_QUEUE_IDLE
                                        : object->kind == GPU_OBJECT_FENCE ? FENCE_VK_FENCE
                                        : is_timeline ? FENCE_TIMELINE_SEMAPHORE
                                                      : FENCE_BINARY_SEMAPHORE,
                          .handle = (int64_t)object->handle,
                          .value = is_timeline ? (int64_t)value : 0,
                          .name = object->name}};
}

static const GpuSync *sync_at(const Message *message, size_t index)
{
    return index < message->tail_words / 2 ? (const GpuSync *)message->tail + index : NULL;
}

/* A binary semaphore's signal is always submitted before its wait. */
static void wait_on_queue(GpuTitle *title, const GpuSync *wait, Work *work)
{
    const Object *object = object_find(title, GPU_OBJECT_SEMAPHORE, wait->handle);
    Sync *sync = object ? object->sync : NULL;
    if (!sync || (!sync->signals && sync->is_consumed))
        return;
    sync->is_consumed = true;
    Link link = link_to(object, wait->value);
    link.signal = sync->latest;
    if (work)
        add_link(&work->waits, &link);
}

void fences_submit(GpuTitle *title, const Message *message, Work *work, Work *signaller)
{
    const GpuSubmit *submit = message->body;
    const GpuSync *sync;
    for (size_t index = 0; (sync = sync_at(message, index)); index++) {
        if (index < submit->wait_count)
            wait_on_queue(title, sync, work);
        else
            add_signal(sync_get(title, GPU_OBJECT_SEMAPHORE, sync->handle),
                       (Signal){.work = signaller, .value = sync->value});
    }
    add_signal(sync_get(title, GPU_OBJECT_FENCE, submit->fence), (Signal){.work = signaller});
}

void fences_present(GpuTitle *title, const Message *message)
{
    for (size_t index = 0; sync_at(message, index); index++)
        wait_on_queue(title, sync_at(message, index), NULL);
}

void fences_take_reset(GpuTitle *title, const Message *message)
{
    add_signal(object_facts(title, GPU_OBJECT_FENCE, message->head->handle), (Signal){0});
}

void fences_take_signal(GpuTitle *title, const Message *message)
{
    const GpuSync *sync = sync_at(message, 0);
    if (sync)
        add_signal(sync_get(title, GPU_OBJECT_SEMAPHORE, sync->handle),
                   (Signal){.thread_id = message->origin.thread_id,
                            .time_ns = message->origin.time_ns,
                            .value = sync->value});
}

void fences_find_signals(GpuTitle *title, Work *work)
{
    Link *link;
    for (guint index = 0; (link = link_at(work->waits, index)); index++) {
        const Sync *sync = object_facts(title, GPU_OBJECT_SEMAPHORE, link->row.handle);
        const Signal *signal =
            sync && sync->signals ? timeline_signal(sync, link->row.value) : NULL;
        if (signal && signal->work != work)
            signal_set(&link->signal, *signal);
    }
}

bool fences_are_settled(const Work *work)
{
    const Link *link;
    for (guint index = 0; (link = link_at(work->waits, index)); index++) {
        if (link->signal.work && link->signal.work->state < WORK_STORED)
            return false;
    }
    return true;
}

/* When it was given; 0 if that is unknown, or if it cannot have come before `by_ns`. That happens
 * when the true signal came from elsewhere, such as another process. */
static int64_t signal_ns(const Signal *signal, int64_t by_ns)
{
    const Work *work = signal->work;
    if (!work)
        return signal->time_ns <= by_ns ? signal->time_ns : 0;
    const Span *span = &work->row.event.span;
    return work->state == WORK_STORED && span->start_ns <= by_ns ? MIN(span_end_ns(span), by_ns)
                                                                 : 0;
}

int64_t fences_latest_signal_ns(const Work *work)
{
    int64_t latest_ns = 0;
    const Link *link;
    for (guint index = 0; (link = link_at(work->waits, index)); index++)
        latest_ns = MAX(latest_ns, signal_ns(&link->signal, work->end.time_ns));
    return latest_ns;
}

static void store_link(GpuTitle *title, const Link *link, const Signal *signal)
{
    int64_t time_ns = signal_ns(signal, link->woke_ns);
    if (!time_ns)
        return;
    Writer *writer = title->builder->writer;
    LinkRow row = link->row;
    row.span = (Span){title->process->row.id, time_ns, link->woke_ns - time_ns};
    row.id = writer_new_id(writer, STREAM_LINKS);
    const EventRow *batch = signal->work ? &signal->work->row.event : NULL;
    row.from_event_id = batch ? batch->id : 0;
    row.from_lane_id = batch ? lane_id_of(STREAM_GPU_QUEUES, batch->span.lane) : signal->thread_id;
    row.wait_ns = link->began_ns > 0 ? MAX(link->woke_ns - link->began_ns, 0) : 0;
    writer_add(writer, STREAM_LINKS, &row);
}

void fences_store_links(GpuTitle *title, Work *work)
{
    const EventRow *event = &work->row.event;
    Link *link;
    for (guint index = 0; work->state == WORK_STORED && (link = link_at(work->waits, index));
         index++) {
        link->row.to_event_id = event->id;
        link->row.to_lane_id = lane_id_of(STREAM_GPU_QUEUES, event->span.lane);
        link->began_ns = work->begin.time_ns;
        link->woke_ns = event->span.start_ns;
        store_link(title, link, &link->signal);
    }
    for (guint index = 0; (link = link_at(work->wakes, index)); index++)
        store_link(title, link, &(Signal){.work = work});
    g_clear_pointer(&work->waits, g_array_unref);
    g_clear_pointer(&work->wakes, g_array_unref);
}

static void wake_thread(GpuTitle *title, const Message *message, Link link, Signal *signal)
{
    const GpuOrigin *origin = &message->origin;
    Work *work = signal ? signal->work : NULL;
    if (!work || signal->woken_thread_id == origin->thread_id ||
        (message->head->type == GPU_WAKE && work->state == WORK_SUBMITTED))
        return;
    signal->woken_thread_id = origin->thread_id;
    link.row.to_lane_id = origin->thread_id;
    link.began_ns = ((const GpuWait *)message->body)->began_ns;
    link.woke_ns = origin->time_ns;
    if (work->state >= WORK_STORED)
        store_link(title, &link, signal);
    else if (!link_at(work->wakes, WAKE_LIMIT))
        add_link(&work->wakes, &link);
}

/* A title that reports a wake need not give the value. It is then the highest reached so far. */
static uint64_t value_reached(const Sync *sync)
{
    for (guint place = sync->signals->len; place-- > 0;) {
        const Signal *signal = &g_array_index(sync->signals, Signal, place);
        if (!signal->work || signal->work->state != WORK_SUBMITTED)
            return signal->value;
    }
    return 0;
}

static void wake_by_sync(GpuTitle *title, const Message *message, const GpuSync *wait)
{
    GpuObjectKind kind = message->head->kind;
    if (kind == GPU_OBJECT_UNKNOWN)
        kind = object_facts(title, GPU_OBJECT_FENCE, wait->handle) ? GPU_OBJECT_FENCE
                                                                   : GPU_OBJECT_SEMAPHORE;
    const Object *object = object_find(title, kind, wait->handle);
    if (!object || !object_is_sync(object) || !object->sync)
        return;
    Sync *sync = object->sync;
    uint64_t value = sync->signals && !wait->value ? value_reached(sync) : wait->value;
    wake_thread(title, message, link_to(object, value),
                sync->signals ? timeline_signal(sync, value) : &sync->latest);
}

void fences_take_wait(GpuTitle *title, const Message *message)
{
    for (size_t index = 0; sync_at(message, index); index++)
        wake_by_sync(title, message, sync_at(message, index));
    const void *idle = object_facts(title, message->head->kind, message->head->handle);
    for (guint index = 0; idle && index < title->queues->len; index++) {
        Queue *queue = title->queues->pdata[index];
        if (queue == idle || queue->device == idle)
            wake_thread(title, message,
                        link_to(object_find(title, GPU_OBJECT_QUEUE, queue->handle), 0),
                        &queue->idle);
    }
}

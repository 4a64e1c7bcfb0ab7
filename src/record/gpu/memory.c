#include "record/gpu/memory.h"

#include "builder/tasks.h"

#define MEBIBYTE 1048576.0
#define SIZE_LIMIT_BYTES (UINT64_C(1) << 40)

typedef struct Heap {
    GpuHeapRow row; /* owns its name */
    int64_t allocated_bytes;
    uint64_t usage_bytes; /* as last stored */
    uint64_t budget_bytes;
    GQueue allocations;
} Heap;

/* An allocation in its heap, or a buffer or an image in its allocation. */
typedef struct Placement {
    GpuMemoryRow row;
    Object *object;
    Heap *heap;
    GQueue *container;
    GList link;
    GQueue contents;
} Placement;

static int64_t add_counter(GpuTitle *title, const Heap *heap, const char *what)
{
    Writer *writer = title->builder->writer;
    g_autofree char *name = g_strdup_printf("%s: %s MiB", heap->row.name, what);
    CounterNameRow row = {writer_new_id(writer, STREAM_COUNTER_NAMES), heap->row.process_id, name};
    writer_add(writer, STREAM_COUNTER_NAMES, &row);
    return row.id;
}

static void count_bytes(GpuTitle *title, int64_t counter_id, int64_t time_ns, double size_bytes)
{
    writer_add(title->builder->writer, STREAM_COUNTERS,
               &(CounterRow){{counter_id, time_ns, 0}, size_bytes / MEBIBYTE});
}

void memory_add_heaps(GpuTitle *title, Device *device, const Message *message)
{
    const GpuDevice *fact = message->body;
    Writer *writer = title->builder->writer;
    device->heaps = g_array_new(FALSE, TRUE, sizeof(Heap));
    if (title->wants & GPU_WANTS_MEMORY)
        g_array_set_size(device->heaps, MIN(fact->heap_count, GPU_HEAP_LIMIT));
    g_autofree char *owner =
        title->device_count > 1 ? g_strdup_printf("GPU %d", title->device_count) : g_strdup("GPU");
    for (guint index = 0; index < device->heaps->len; index++) {
        Heap *heap = &g_array_index(device->heaps, Heap, index);
        bool is_local = fact->heaps[index].is_device_local;
        heap->row = (GpuHeapRow){.id = writer_new_id(writer, STREAM_GPU_HEAPS),
                                 .process_id = title->process->row.id,
                                 .index = index,
                                 .size_bytes = MIN(fact->heaps[index].size_bytes, INT64_MAX),
                                 .is_device_local = is_local,
                                 .name = g_strdup_printf("%s heap %u (%s)", owner, index,
                                                         is_local ? "device-local" : "host"),
                                 .device = device->name};
        heap->row.allocated_counter_id = add_counter(title, heap, "allocated");
        writer_add(writer, STREAM_GPU_HEAPS, &heap->row);
        count_bytes(title, heap->row.allocated_counter_id, message->origin.time_ns, 0);
    }
}

void memory_take_budget(GpuTitle *title, const Message *message)
{
    const GpuBudget *budget = message->body;
    const Device *device = object_facts(title, GPU_OBJECT_DEVICE, budget->device.handle);
    int64_t time_ns = message->origin.time_ns;
    for (guint index = 0; device && index < device->heaps->len; index++) {
        Heap *heap = &g_array_index(device->heaps, Heap, index);
        bool is_first = !heap->row.budget_counter_id;
        if (is_first) {
            heap->row.usage_counter_id = add_counter(title, heap, "used");
            heap->row.budget_counter_id = add_counter(title, heap, "budget");
            writer_add(title->builder->writer, STREAM_GPU_HEAPS, &heap->row);
        }
        if (is_first || heap->usage_bytes != budget->usage_bytes[index])
            count_bytes(title, heap->row.usage_counter_id, time_ns, budget->usage_bytes[index]);
        if (is_first || heap->budget_bytes != budget->budget_bytes[index])
            count_bytes(title, heap->row.budget_counter_id, time_ns, budget->budget_bytes[index]);
        heap->usage_bytes = budget->usage_bytes[index];
        heap->budget_bytes = budget->budget_bytes[index];
    }
}

/* Returns NULL if the object is placed already. What is older than the capture starts with it. */
static Placement *place(GpuTitle *title, const Message *message, Heap *heap, GQueue *container)
{
    Object *object = object_get(title, message->head->kind, message->head->handle);
    if (!object || object->placement)
        return NULL;
    Placement *placement = object->placement = g_new(Placement, 1);
    *placement = (Placement){.row = {.span = {heap->row.id, title->builder->start_ns, 0},
                                     .handle = (int64_t)object->handle},
                             .object = object,
                             .heap = heap,
                             .container = container,
                             .link.data = placement};
    g_queue_push_tail_link(container, &placement->link);
    if (!message->head->is_replayed) {
        placement->row.span.start_ns = message->origin.time_ns;
        placement->row.thread_id = message->origin.thread_id;
        const Process *process = title->process;
        placement->row.stack_id = process_code_store_returns(
            process->code ? process->code : process->last_code, message->tail,
            MIN(message->tail_words, GPU_STACK_LIMIT), message->tail_words < GPU_STACK_LIMIT - 8);
    }
    return placement;
}

void memory_take_allocation(GpuTitle *title, const Message *message)
{
    const GpuAllocation *fact = message->body;
    const Device *device = object_facts(title, GPU_OBJECT_DEVICE, fact->device);
    if (!device || fact->heap >= device->heaps->len || fact->memory.kind != GPU_OBJECT_MEMORY)
        return;
    Heap *heap = &g_array_index(device->heaps, Heap, fact->heap);
    Placement *placement = place(title, message, heap, &heap->allocations);
    if (!placement)
        return;
    GpuMemoryRow *row = &placement->row;
    row->kind = GPU_MEMORY_ALLOCATION;
    row->allocation_id = writer_new_id(title->builder->writer, STREAM_GPU_MEMORY);
    row->size_bytes = MIN(fact->size_bytes, SIZE_LIMIT_BYTES);
    row->memory_type = fact->memory_type;
    row->property_flags = fact->property_flags;
    heap->allocated_bytes += row->size_bytes;
    count_bytes(title, heap->row.allocated_counter_id, message->origin.time_ns,
                heap->allocated_bytes);
}

void memory_take_resource(GpuTitle *title, const Message *message)
{
    const GpuResource *fact = message->body;
    GpuObjectKind kind = fact->resource.kind;
    Placement *memory = object_facts(title, GPU_OBJECT_MEMORY, fact->memory);
    if (!memory || (kind != GPU_OBJECT_BUFFER && kind != GPU_OBJECT_IMAGE))
        return;
    Placement *placement = place(title, message, memory->heap, &memory->contents);
    if (!placement)
        return;
    GpuMemoryRow *row = &placement->row;
    row->kind = kind == GPU_OBJECT_BUFFER ? GPU_MEMORY_BUFFER : GPU_MEMORY_IMAGE;
    row->allocation_id = memory->row.allocation_id;
    row->offset_bytes = MIN(fact->offset_bytes, SIZE_LIMIT_BYTES);
    row->size_bytes = MIN(fact->size_bytes, SIZE_LIMIT_BYTES);
    row->memory_type = memory->row.memory_type;
    row->property_flags = memory->row.property_flags;
}

static void store(Writer *writer, const Placement *placement, int64_t end_ns, bool truncated)
{
    GpuMemoryRow row = placement->row;
    row.span.duration_ns = end_ns - row.span.start_ns;
    row.truncated = truncated;
    row.name = placement->object->name;
    writer_add(writer, STREAM_GPU_MEMORY, &row);
}

void memory_write_open_spans(void *title, Writer *writer, int64_t end_ns)
{
    FOR_EACH_VALUE (const Object, object, ((GpuTitle *)title)->objects) {
        bool is_placed = object->kind == GPU_OBJECT_MEMORY || object->kind == GPU_OBJECT_BUFFER ||
                         object->kind == GPU_OBJECT_IMAGE;
        if (is_placed && object->placement)
            store(writer, object->placement, end_ns, true);
    }
}

static void end_all(GpuTitle *title, GQueue *placements, int64_t time_ns, bool truncated)
{
    while (placements->head)
        memory_end(title, ((Placement *)placements->head->data)->object, time_ns, truncated);
}

void memory_end(GpuTitle *title, Object *object, int64_t time_ns, bool truncated)
{
    g_autofree Placement *placement = g_steal_pointer(&object->placement);
    GpuMemoryRow *row = &placement->row;
    g_queue_unlink(placement->container, &placement->link);
    end_all(title, &placement->contents, time_ns, truncated);
    store(title->builder->writer, placement, time_ns, truncated);
    Heap *heap = placement->heap;
    if (row->kind == GPU_MEMORY_ALLOCATION && !truncated) {
        heap->allocated_bytes -= row->size_bytes;
        count_bytes(title, heap->row.allocated_counter_id, time_ns, heap->allocated_bytes);
    }
}

void memory_end_device(GpuTitle *title, Device *device, int64_t time_ns, bool truncated)
{
    FOR_EACH (Heap, heap, device->heaps) {
        end_all(title, &heap->allocations, time_ns, truncated);
        g_free((char *)heap->row.name);
    }
    g_array_unref(device->heaps);
}

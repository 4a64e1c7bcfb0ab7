#include "analysis/gpu/gpu.h"

#include <inttypes.h>

#include "analysis/events/event.h"
#include "analysis/query/label.h"

#define WORDS(function, stream, Row, field)                                                        \
    const char *function(int64_t kind)                                                             \
    {                                                                                              \
        return STREAM_WORD(stream, Row, field, kind);                                              \
    }

WORDS(gpu_event_kind_name, STREAM_GPU_EVENTS, GpuEventRow, kind)
WORDS(gpu_memory_kind_name, STREAM_GPU_MEMORY, GpuMemoryRow, kind)
WORDS(fence_link_kind_name, STREAM_FENCE_LINKS, FenceLinkRow, kind)
WORDS(fence_kind_name, STREAM_FENCE_LINKS, FenceLinkRow, fence_kind)

const char *gpu_memory_properties(int64_t flags, GString *text)
{
    /* By the bits of VkMemoryPropertyFlags. */
    static const char *const words[] = {"device-local", "host-visible", "coherent",
                                        "cached",       "lazy",         "protected"};
    g_string_truncate(text, 0);
    for (size_t bit = 0; bit < G_N_ELEMENTS(words); bit++) {
        if (flags >> bit & 1)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", words[bit]);
    }
    return text->str;
}

const char *fence_link_name(const FenceLinkRow *link, GString *text)
{
    if (link->fence_kind == FENCE_QUEUE_IDLE)
        g_string_assign(text, "queue idle");
    else if (*link->name)
        g_string_assign(text, link->name);
    else
        g_string_printf(text, "%s %#" PRIx64, fence_kind_name(link->fence_kind), link->handle);
    if (link->fence_kind == FENCE_TIMELINE_SEMAPHORE)
        g_string_append_printf(text, " = %" PRIu64, link->value);
    return text->str;
}

GArray *gpu_visible_lanes(const Filter *filter, StreamKind dictionary)
{
    G_STATIC_ASSERT(offsetof(GpuQueueRow, process_id) == offsetof(GpuHeapRow, process_id));
    GArray *lanes = id_set_new();
    for (int64_t id = 1; id <= capture_last_id(filter->capture, dictionary); id++) {
        const int64_t *row = capture_find(filter->capture, dictionary, id);
        if (row && filter_has_process(filter, row[offsetof(GpuQueueRow, process_id) / sizeof *row]))
            id_set_add(lanes, id);
    }
    return lanes;
}

Selection gpu_selection(const Filter *filter, StreamKind kind, const GArray *lanes)
{
    static const int64_t none;
    return (Selection){.kind = kind,
                       .from_ns = filter->from_ns,
                       .to_ns = filter->to_ns,
                       .lanes = lanes->len ? &g_array_index(lanes, int64_t, 0) : &none,
                       .lane_count = lanes->len};
}

const char *gpu_queue_label(const Filter *filter, int64_t queue_id)
{
    const GpuQueueRow *queue = capture_gpu_queue(filter->capture, queue_id);
    if (filter->process_ids->len == 1)
        return queue->name;
    return label_printf(filter, "%s, %s", queue->name, label_process(filter, queue->process_id));
}

bool gpu_work_find(Capture *capture, int64_t id, GpuWorkRow *work)
{
    Selection selection = selection_of_all(STREAM_GPU_WORK);
    selection.id = id;
    g_autoptr(Scan) scan = id > 0 ? scan_new(capture, &selection) : NULL;
    const GpuWorkRow *row = scan ? scan_next(scan) : NULL;
    if (row) {
        *work = *row;
        work->event.more_arguments = NULL;
    }
    return row;
}

const char *gpu_full_name(const Filter *filter, StreamKind kind, const EventRow *copy)
{
    Selection selection = selection_of_span(kind, &copy->span);
    selection.id = copy->id;
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    const EventRow *whole = scan_next(scan);
    g_autoptr(GString) name = g_string_new(NULL);
    return label_printf(filter, "%s", event_name(filter->capture, whole ? whole : copy, name));
}

const char *fence_end_label(const Filter *filter, int64_t queue_id, int64_t thread_id)
{
    return queue_id ? gpu_queue_label(filter, queue_id) : label_thread(filter, thread_id);
}

const char *gpu_engine_label(const Filter *filter, int64_t engine_id)
{
    const GpuEngineRow *engine = capture_gpu_engine(filter->capture, engine_id);
    return label_printf(filter, "GPU %s%s%s", engine->name, *engine->device ? ", " : "",
                        engine->device);
}

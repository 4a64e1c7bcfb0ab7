#include "analysis/gpu/gpu.h"

#include <inttypes.h>

#include "analysis/query/label.h"

#define WORDS(function, stream, Row, field)                                                        \
    const char *function(int64_t kind)                                                             \
    {                                                                                              \
        return STREAM_WORD(stream, Row, field, kind);                                              \
    }

WORDS(gpu_event_kind_name, STREAM_GPU_EVENTS, GpuEventRow, kind)
WORDS(gpu_memory_kind_name, STREAM_GPU_MEMORY, GpuMemoryRow, kind)
WORDS(fence_kind_name, STREAM_LINKS, LinkRow, fence_kind)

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

const char *fence_link_name(const LinkRow *link, GString *text)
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

const char *gpu_queue_label(const Filter *filter, int64_t queue_id)
{
    return label_lane(filter, lane_id_of(STREAM_GPU_QUEUES, queue_id));
}

const char *fence_link_ends(const LinkRow *link)
{
    if (lane_row_id(STREAM_THREADS, link->to_lane_id))
        return "queue-thread";
    return link->from_event_id ? "queue-queue" : "thread-queue";
}

const char *gpu_engine_label(const Filter *filter, int64_t engine_id)
{
    const GpuEngineRow *engine = capture_gpu_engine(filter->capture, engine_id);
    return label_printf(filter, "GPU %s%s%s", engine->name, *engine->device ? ", " : "",
                        engine->device);
}

/* What the views and the SQL tables of GPUs share: lookups, selections and words. */
#pragma once

#include "analysis/query/filter.h"
#include "store/streams/rows_gpu.h"

CAPTURE_GETTER(gpu_queue, GpuQueueRow, STREAM_GPU_QUEUES)
CAPTURE_GETTER(gpu_heap, GpuHeapRow, STREAM_GPU_HEAPS)
CAPTURE_GETTER(gpu_engine, GpuEngineRow, STREAM_GPU_ENGINES)

/* Names for the values of enums. Each function accepts a value that is out of range. */
const char *gpu_event_kind_name(int64_t kind);
const char *gpu_memory_kind_name(int64_t kind);
const char *fence_kind_name(int64_t kind);

/* Writes the flags into `text` as words, such as "device-local, host-visible". */
const char *gpu_memory_properties(int64_t flags, GString *text);

/* The fence's own name, or else its kind and handle; with its value, if it has one. */
const char *fence_link_name(const LinkRow *link, GString *text);

/* The queue's name, with its process if several are visible. Lasts as long as the filter. */
const char *gpu_queue_label(const Filter *filter, int64_t queue_id);
const char *gpu_engine_label(const Filter *filter, int64_t engine_id);

static inline bool link_is_fence(const void *link, G_GNUC_UNUSED const void *context)
{
    return ((const LinkRow *)link)->kind == LINK_FENCE;
}

/* "queue-queue", "queue-thread" or "thread-queue". */
const char *fence_link_ends(const LinkRow *link);

/* How long the waiter was held up: from its wait to the signal. 0 if the signal came first. */
static inline int64_t fence_link_held_ns(const LinkRow *link)
{
    return link->wait_ns > link->span.duration_ns ? link->wait_ns - link->span.duration_ns : 0;
}

/* The columns by which a row leads to a batch or a GPU event on the timeline. */
// clang-format off
#define GPU_LINK_COLUMNS \
    {"element", "Element", COLUMN_TEXT, COLUMN_LINK}, \
    {"queue_id", "Queue id", COLUMN_ID, COLUMN_LINK}, \
    {"id", "Id", COLUMN_ID, COLUMN_EXTRA}
#define GPU_LINK_CELLS(kind, event) \
    cell_text(gpu_element_kind(kind)), cell_integer((event)->span.lane), cell_integer((event)->id)
// clang-format on

/* As the view "element" calls the rows of that stream. */
static inline const char *gpu_element_kind(StreamKind kind)
{
    return kind == STREAM_GPU_WORK ? "gpu-work" : "gpu-event";
}

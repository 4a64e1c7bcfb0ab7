/* What the views and the SQL tables of GPUs share: lookups, selections and words. */
#pragma once

#include "analysis/filter.h"
#include "store/rows_gpu.h"

CAPTURE_GETTER(gpu_queue, GpuQueueRow, STREAM_GPU_QUEUES)
CAPTURE_GETTER(gpu_heap, GpuHeapRow, STREAM_GPU_HEAPS)
CAPTURE_GETTER(gpu_engine, GpuEngineRow, STREAM_GPU_ENGINES)

/* Each of these takes any number. */
const char *gpu_queue_kind_name(int64_t kind);
const char *gpu_event_kind_name(int64_t kind);
const char *gpu_memory_kind_name(int64_t kind);
const char *fence_link_kind_name(int64_t kind);
const char *fence_kind_name(int64_t kind);

/* Such as "device-local, host-visible". It replaces the contents of `text`. */
const char *gpu_memory_properties(int64_t flags, GString *text);

/* The fence's own name, or else its kind and handle; with its value, if it has one. */
const char *fence_link_name(const FenceLinkRow *link, GString *text);

/* An id set of the visible processes' queues, or of their heaps. */
GArray *gpu_visible_lanes(const Filter *filter, StreamKind dictionary);

/* The rows in the filter's range on those lanes, which must outlive the selection. */
Selection gpu_selection(const Filter *filter, StreamKind kind, const GArray *lanes);

/* With several processes visible, it carries the process. It lasts as long as the filter. */
const char *gpu_queue_label(const Filter *filter, int64_t queue_id);

/* Copies the batch with this id, without further arguments, which no batch has. */
bool gpu_work_find(Capture *capture, int64_t id, GpuWorkRow *work);

/* If `table` is empty, adds a note on which option would bring rows of `kind`. */
Table *gpu_explain_absence(const Filter *filter, StreamKind kind, Table *table);

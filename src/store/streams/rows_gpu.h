/* The rows of the streams about GPUs. The rules of rows.h hold here too. */
#pragma once

#include "store/streams/rows.h"

typedef enum GpuQueueKind {
    GPU_QUEUE_GRAPHICS,
    GPU_QUEUE_COMPUTE,
    GPU_QUEUE_TRANSFER,
    GPU_QUEUE_OTHER
} GpuQueueKind;

/* A VkQueue. Its id is the lane of its work and its events. */
typedef struct GpuQueueRow {
    int64_t id;
    int64_t process_id;
    int64_t kind;
    int64_t family;
    int64_t index;
    int64_t is_calibrated; /* if not, its clock was placed by the times of submits and fences */
    const char *name;
    const char *device;
} GpuQueueRow;

/* One submitted batch, while the GPU ran it. Its site names it, `children_ns` is the time in the
 * outermost regions that lie in it, and `depth` is 0 unless it overlaps an earlier batch. */
typedef struct GpuWorkRow {
    EventRow event;
    int64_t submit_thread_id;
    int64_t latency_ns; /* from the submit to the start */
    int64_t command_buffer_count;
} GpuWorkRow;

static inline int64_t gpu_work_submit_ns(const GpuWorkRow *work)
{
    return (int64_t)((uint64_t)work->event.span.start_ns - work->latency_ns);
}

typedef enum GpuEventKind {
    GPU_EVENT_LABEL,
    GPU_EVENT_QUEUE_LABEL,
    GPU_EVENT_RENDER_PASS,
    GPU_EVENT_MARKER, /* this and the next have no duration */
    GPU_EVENT_PRESENT
} GpuEventKind;

/* One execution of a region of a queue's commands. It may reach over several batches. */
typedef struct GpuEventRow {
    EventRow event;
    int64_t work_id; /* in which it began; 0 for a present, or a queue's label around no batch */
    int64_t parent_id;
    int64_t kind;
    int64_t row; /* for drawing: its depth, or more, so that no two in a row overlap */
} GpuEventRow;

/* STREAM_GPU_FRAMES has EventRows: from one present to the next, on the presenting thread. Their
 * ids are taken from those of events, and their depth is -1, so that they hold the thread's events.
 */

typedef enum FenceLinkKind {
    FENCE_LINK_QUEUE_QUEUE,
    FENCE_LINK_QUEUE_THREAD,
    FENCE_LINK_THREAD_QUEUE
} FenceLinkKind;

typedef enum FenceKind {
    FENCE_VK_FENCE,
    FENCE_BINARY_SEMAPHORE,
    FENCE_TIMELINE_SEMAPHORE,
    FENCE_QUEUE_IDLE /* the handle is the queue's */
} FenceKind;

/* A signal, and a wait that it satisfied. Each end is a batch on a queue, or else a thread.
 * The waiter was held up only if `wait_ns` exceeds the duration. */
typedef struct FenceLinkRow {
    Span span; /* from the signal to the wake; the lane is the process's id */
    int64_t id;
    int64_t kind;
    int64_t fence_kind;
    int64_t handle;
    int64_t value; /* that was waited for, on a timeline semaphore */
    int64_t signal_work_id;
    int64_t signal_queue_id;
    int64_t signal_thread_id;
    int64_t wake_work_id;
    int64_t wake_queue_id;
    int64_t wake_thread_id;
    int64_t wait_ns; /* from the waiting call, or the submit, to the wake; 0 for a poll or a note */
    const char *name;
} FenceLinkRow;

/* A VkMemoryHeap of one device. Its id is the lane of its memory. */
typedef struct GpuHeapRow {
    int64_t id;
    int64_t process_id;
    int64_t index;
    int64_t size_bytes;
    int64_t is_device_local;
    int64_t allocated_counter_id;
    int64_t usage_counter_id; /* these two are 0 if the driver reports no budget */
    int64_t budget_counter_id;
    const char *name;
    const char *device;
} GpuHeapRow;

typedef enum GpuMemoryKind {
    GPU_MEMORY_ALLOCATION,
    GPU_MEMORY_BUFFER,
    GPU_MEMORY_IMAGE
} GpuMemoryKind;

/* The life of a VkDeviceMemory, or the time that a buffer or an image was placed in one. */
typedef struct GpuMemoryRow {
    Span span;
    int64_t kind;
    int64_t allocation_id; /* its own, or that in which it lies */
    int64_t handle;
    int64_t offset_bytes;
    int64_t size_bytes;
    int64_t memory_type;
    int64_t property_flags; /* VkMemoryPropertyFlags */
    int64_t thread_id;      /* this and the next are 0 if it was made before the capture */
    int64_t stack_id;
    int64_t truncated; /* it outlived the capture */
    const char *name;
} GpuMemoryRow;

/* A hardware engine, or ring, as the kernel's driver names it. Its id is the lane of its jobs. */
typedef struct GpuEngineRow {
    int64_t id;
    int64_t is_polled; /* its rows are periods, each with one process's share */
    const char *name;
    const char *device;
} GpuEngineRow;

typedef struct GpuJobRow {
    Span span;
    int64_t process_id;
    int64_t thread_id; /* that queued it; 0 if unknown */
    int64_t latency_ns;
    int64_t busy_ns; /* the duration, unless the engine is polled */
} GpuJobRow;

/* The kernel moved a buffer from one kind of memory to another. */
typedef struct GpuMoveRow {
    Span span; /* the lane is the id of the process for which it did */
    int64_t size_bytes;
    const char *from;
    const char *to;
} GpuMoveRow;

/* The rows of the streams about GPUs. The rules of rows.h hold here too. */
#pragma once

#include "store/streams/rows_frames.h"

static inline void gpu_job_clip(void *row, int64_t head_ns, int64_t tail_ns);

// clang-format off
typedef enum GpuQueueKind {
    GPU_QUEUE_GRAPHICS,
    GPU_QUEUE_COMPUTE,
    GPU_QUEUE_TRANSFER,
    GPU_QUEUE_OTHER
} GpuQueueKind;

/* A VkQueue. Its id is the lane of its work and its events. */
#define GPU_QUEUE_FIELDS(X) \
    X(DELTA(ID("queue")), id, "") \
    X(ID_OF(PROCESSES), process_id, "") \
    X(ENUM("graphics", "compute", "transfer", "other"), kind, "") \
    X(INTEGER, family, "") \
    X(INTEGER, index, "In its family") \
    X(FLAG, is_calibrated, "0 if its clock was placed by the times of submits and fences") \
    X(TEXT, name, "The title's name for the queue, or one by its kind") \
    X(TEXT, device, "")
DICTIONARY_STREAM(GPU_QUEUES, 38, "gpu_queues", GpuQueueRow, GPU_QUEUE_FIELDS)

/* One submitted batch, while the GPU ran it. Its site names it, `children_ns` is the time in the
 * outermost regions that lie in it, and `depth` is 0 unless it overlaps an earlier batch. */
#define GPU_WORK_FIELDS(X) \
    X(ID_OF(THREADS), submit_thread_id, "") \
    X(DURATION, latency_ns, "From the submit to the start", .clip = CLIP_LEAD) \
    X(INTEGER, command_buffer_count, "")
NESTED_STREAM(GPU_WORK, 31, "gpu_work", GpuWorkRow, GPU_WORK_FIELDS, .lanes = STREAM_GPU_QUEUES,
    .track = "depth", .things = "GPU work", .cure = "record a Vulkan title with --gpu")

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
#define GPU_EVENT_FIELDS(X) \
    X(DELTA(ID_OF(GPU_WORK)), work_id, "The batch in which it began; NULL for a present, or a label around no batch") \
    X(DELTA(ID_OF(GPU_EVENTS)), parent_id, "NULL at depth 0") \
    X(ENUM("label", "queue label", "render pass", "marker", "present"), kind, "") \
    X(INTEGER, row, "For drawing: its depth, or more, so that no two in a row overlap")
NESTED_STREAM(GPU_EVENTS, 32, "gpu_events", GpuEventRow, GPU_EVENT_FIELDS,
    .lanes = STREAM_GPU_QUEUES, .track = "row", .things = "GPU events",
    .cure = "--gpu records render passes, labels and PIX events")

typedef enum FenceKind {
    FENCE_VK_FENCE,
    FENCE_BINARY_SEMAPHORE,
    FENCE_TIMELINE_SEMAPHORE,
    FENCE_QUEUE_IDLE /* the handle is the queue's */
} FenceKind;

/* How release 0.1 stored the links of fences. store/read/migrate.h reads them as LinkRows. */
#define FENCE_LINK_FIELDS(X) \
    X(DELTA(ID("link")), id, "") \
    X(ENUM("queue-queue", "queue-thread", "thread-queue"), kind, "") \
    X(ENUM("fence", "semaphore", "timeline", "idle"), fence_kind, "") \
    X(DELTA(ADDRESS), handle, "") \
    X(DELTA(INTEGER), value, "") \
    X(DELTA(ID_OF(GPU_WORK)), signal_work_id, "") \
    X(ID_OF(GPU_QUEUES), signal_queue_id, "") \
    X(ID_OF(THREADS), signal_thread_id, "") \
    X(DELTA(ID_OF(GPU_WORK)), wake_work_id, "") \
    X(ID_OF(GPU_QUEUES), wake_queue_id, "") \
    X(ID_OF(THREADS), wake_thread_id, "") \
    X(DURATION, wait_ns, "") \
    X(OPTIONAL(TEXT), name, "")
TIMED_STREAM(FENCE_LINKS, 34, "fence_links", FenceLinkRow, FENCE_LINK_FIELDS,
    .lanes = STREAM_PROCESSES, .is_retired = true)

/* A VkMemoryHeap of one device. Its id is the lane of its memory. */
#define GPU_HEAP_FIELDS(X) \
    X(DELTA(ID("heap")), id, "") \
    X(ID_OF(PROCESSES), process_id, "") \
    X(INTEGER, index, "") \
    X(BYTES, size_bytes, "") \
    X(FLAG, is_device_local, "0 for the host's memory") \
    X(ID_OF(COUNTER_NAMES), allocated_counter_id, "MiB, in counters") \
    X(ID_OF(COUNTER_NAMES), usage_counter_id, "By the driver's account; NULL if it reports no budget") \
    X(ID_OF(COUNTER_NAMES), budget_counter_id, "NULL if the driver reports none") \
    X(TEXT, name, "") \
    X(TEXT, device, "")
DICTIONARY_STREAM(GPU_HEAPS, 39, "gpu_heaps", GpuHeapRow, GPU_HEAP_FIELDS)

typedef enum GpuMemoryKind {
    GPU_MEMORY_ALLOCATION,
    GPU_MEMORY_BUFFER,
    GPU_MEMORY_IMAGE
} GpuMemoryKind;

/* The life of a VkDeviceMemory, or the time that a buffer or an image was placed in one. */
#define GPU_MEMORY_FIELDS(X) \
    X(ENUM("memory", "buffer", "image"), kind, "") \
    X(DELTA(INTEGER), allocation_id, "Its own, or that which it lies in") \
    X(DELTA(ADDRESS), handle, "") \
    X(BYTES, offset_bytes, "In its allocation") \
    X(BYTES, size_bytes, "") \
    X(INTEGER, memory_type, "") \
    X(INTEGER, property_flags, "VkMemoryPropertyFlags") \
    X(ID_OF(THREADS), thread_id, "NULL if older than the capture") \
    X(ID_OF(STACKS), stack_id, "Of the allocation or the binding; NULL if older than the capture") \
    X(FLAG, truncated, "1 if it outlived the capture", .clip = CLIP_SETS_AT_END) \
    X(OPTIONAL(TEXT), name, "The title's")
TIMED_STREAM(GPU_MEMORY, 35, "gpu_memory", GpuMemoryRow, GPU_MEMORY_FIELDS,
    .lanes = STREAM_GPU_HEAPS, .things = "GPU memory",
    .cure = "record a Vulkan title with --gpu-memory")

/* A hardware engine, or ring, as the kernel's driver names it. Its id is the lane of its jobs. */
#define GPU_ENGINE_FIELDS(X) \
    X(DELTA(ID("engine")), id, "") \
    X(FLAG, is_polled, "1 if a row of gpu_jobs is one process's share of a period, and not a job") \
    X(TEXT, name, "'gfx_0.0.0'") \
    X(TEXT, device, "")
DICTIONARY_STREAM(GPU_ENGINES, 40, "gpu_engines", GpuEngineRow, GPU_ENGINE_FIELDS)

#define GPU_JOB_FIELDS(X) \
    X(ID_OF(PROCESSES), process_id, "") \
    X(ID_OF(THREADS), thread_id, "That gave it to the kernel; NULL if unknown") \
    X(DURATION, latency_ns, "From then to the start") \
    X(DURATION, busy_ns, "ns; the duration, unless polled")
TIMED_STREAM(GPU_JOBS, 36, "gpu_jobs", GpuJobRow, GPU_JOB_FIELDS, .lanes = STREAM_GPU_ENGINES,
    .track = "process_id", .clip = gpu_job_clip, .things = "work on GPU engines",
    .cure = "--gpu records what the driver reports")

static inline void gpu_job_clip(void *row, int64_t head_ns, int64_t tail_ns)
{
    GpuJobRow *job = row;
    int64_t whole_ns = head_ns + job->span.duration_ns + tail_ns;
    job->latency_ns += job->thread_id ? head_ns : 0;
    job->busy_ns = (int64_t)((double)job->busy_ns / whole_ns * job->span.duration_ns);
}

/* The kernel moved a buffer from one kind of memory to another, for the lane's process. */
#define GPU_MOVE_FIELDS(X) \
    X(BYTES, size_bytes, "") \
    X(TEXT, from, "'vram', 'gtt', 'system'...") \
    X(TEXT, to, "")
TIMED_STREAM(GPU_MOVES, 37, "gpu_paging", GpuMoveRow, GPU_MOVE_FIELDS, .lanes = STREAM_PROCESSES,
    .things = "GPU paging", .cure = "--gpu-memory records what the driver reports")
// clang-format on

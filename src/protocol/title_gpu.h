/* What the Vulkan layer and the OpenGL timer tell the recorder. A message is the body of one
 * TITLE_GPU record, whose time is the message's. The layer sends plain facts; the recorder converts
 * clocks, pairs signals with waits and nests regions. Later versions may add types, which the
 * recorder passes over. */
#pragma once

#include <stdint.h>

/* Set for a launched title, which so need not wait for the recorder: the decimal GpuWants. */
#define GPU_VARIABLE "TICKSCOPE_GPU"
#define GPU_LAYER_NAME "VK_LAYER_TICKSCOPE_timing"
#define GPU_LAYER_LIBRARY "libVkLayer_tickscope.so"
#define GPU_OPENGL_LIBRARY "libtickscope-opengl.so"

typedef enum GpuWants {
    GPU_WANTS_TIMING = 1,
    GPU_WANTS_MEMORY = 2
} GpuWants;

#define GPU_NAME_BYTES 128
#define GPU_SYNC_LIMIT 256 /* of the waits, and of the signals, in one message */
#define GPU_HEAP_LIMIT 16
#define GPU_STACK_LIMIT 128
#define GPU_NO_TICKS UINT64_MAX

typedef enum GpuMessageType {
    /* Standing facts, which a title sends again, in this order, to each new capture. */
    GPU_DEVICE = 1,
    GPU_QUEUE,
    GPU_TIMELINE,
    GPU_ALLOCATION,
    GPU_RESOURCE,
    GPU_NAME,
    GPU_FORGET, /* GpuObject: the object is destroyed */
    GPU_RESET,  /* GpuObject: a fence */
    GPU_CLOCK,
    GPU_SUBMIT,
    GPU_CANCEL, /* GpuDone: the driver refused the batch */
    GPU_MARK,   /* of the batch whose GPU_DONE follows */
    GPU_DONE,
    GPU_QUEUE_MARK,
    GPU_PRESENT,
    GPU_SIGNAL, /* GpuWait: by the thread */
    GPU_WAIT,
    GPU_WAKE, /* GpuWait: on the title's word alone */
    GPU_BUDGET,
    GPU_TROUBLE,
    GPU_BIND, /* GpuSubmit: of sparse memory, which cannot be timed */
    GPU_MESSAGE_TYPE_COUNT
} GpuMessageType;

typedef enum GpuObjectKind {
    GPU_OBJECT_UNKNOWN, /* a fence or a semaphore */
    GPU_OBJECT_FENCE,
    GPU_OBJECT_SEMAPHORE,
    GPU_OBJECT_DEVICE,
    GPU_OBJECT_QUEUE,
    GPU_OBJECT_COMMAND_BUFFER,
    GPU_OBJECT_MEMORY,
    GPU_OBJECT_BUFFER,
    GPU_OBJECT_IMAGE,
    GPU_OBJECT_RENDER_PASS,
    GPU_OBJECT_FRAMEBUFFER,
    GPU_OBJECT_KIND_COUNT
} GpuObjectKind;

/* Starts every message. */
typedef struct GpuObject {
    uint16_t type;
    uint16_t kind;
    uint32_t is_replayed; /* a standing fact that is older than its record */
    uint64_t handle;
} GpuObject;

typedef struct GpuDevice {
    GpuObject device;
    double tick_ns;
    uint32_t is_calibrated;
    uint32_t heap_count;
    struct {
        uint64_t size_bytes;
        uint64_t is_device_local;
    } heaps[GPU_HEAP_LIMIT];
    char name[GPU_NAME_BYTES];
} GpuDevice;

typedef struct GpuQueue {
    GpuObject queue;
    uint64_t device;
    uint32_t family;
    uint32_t index;
    uint32_t flags;      /* VkQueueFlags */
    uint32_t valid_bits; /* of the queue's timestamps; 0 if its work is not timed */
} GpuQueue;

/* Any other semaphore is binary. */
typedef struct GpuTimeline {
    GpuObject semaphore;
    uint64_t initial_value;
} GpuTimeline;

/* Then the return addresses of the call, innermost first. */
typedef struct GpuAllocation {
    GpuObject memory;
    uint64_t device;
    uint64_t size_bytes;
    uint16_t heap;
    uint16_t memory_type;
    uint32_t property_flags;
} GpuAllocation;

/* A buffer or an image was bound to memory. Then return addresses, as above. */
typedef struct GpuResource {
    GpuObject resource;
    uint64_t memory;
    uint64_t offset_bytes;
    uint64_t size_bytes;
} GpuResource;

typedef struct GpuName {
    GpuObject object;
    char name[GPU_NAME_BYTES]; /* the message may end after the terminator's word */
} GpuName;

typedef struct GpuClock {
    GpuObject device;
    uint64_t ticks;
    int64_t time_ns;
} GpuClock;

typedef struct GpuSync {
    uint64_t handle;
    uint64_t value; /* means nothing unless the object is a timeline semaphore */
} GpuSync;

/* One batch. Then a GpuSync for each wait, and for each signal. */
typedef struct GpuSubmit {
    GpuObject queue;
    uint64_t serial; /* 0 if the batch is not timed, so that no GPU_DONE will come */
    uint64_t fence;
    uint64_t first_command_buffer;
    uint32_t command_buffer_count;
    uint16_t wait_count;
    uint16_t signal_count;
} GpuSubmit;

typedef struct GpuDone {
    GpuObject queue;
    uint64_t serial;
    uint64_t begin_ticks;
    uint64_t end_ticks;
    uint64_t mark_count;
} GpuDone;

typedef enum GpuMarkKind {
    GPU_MARK_BEGIN,
    GPU_MARK_END,
    GPU_MARK_INSTANT,
    GPU_MARK_PASS_BEGIN,
    GPU_MARK_PASS_END
} GpuMarkKind;

/* A begin or an instant goes on with its label: a TITLE_SITE record and a TITLE_BEGIN record. The
 * begin of a pass goes on with the handles of its render pass and its framebuffer, or zeros. */
typedef struct GpuMark {
    GpuObject queue;
    uint64_t kind;
    uint64_t ticks; /* GPU_NO_TICKS where no timestamp could be taken */
} GpuMark;

/* Then a GpuSync for each semaphore that it waits on. */
typedef struct GpuPresent {
    GpuObject queue;
    uint64_t swapchain;
} GpuPresent;

/* A wait that succeeded, or a signal. Then a GpuSync for each object, all of the head's kind. For a
 * wait until a queue or a device is idle, the head names it. */
typedef struct GpuWait {
    GpuObject object;
    int64_t began_ns; /* 0 for a poll, or a wake that the title reported */
} GpuWait;

typedef struct GpuBudget {
    GpuObject device;
    uint64_t usage_bytes[GPU_HEAP_LIMIT];
    uint64_t budget_bytes[GPU_HEAP_LIMIT];
} GpuBudget;

typedef enum GpuTroubleKind {
    GPU_TROUBLE_DEVICE_LOST,
    GPU_TROUBLE_NO_MEMORY, /* for the layer's own queries and command buffers */
    GPU_TROUBLE_NO_OPENGL_TIMESTAMPS,
    GPU_TROUBLE_KIND_COUNT
} GpuTroubleKind;

typedef struct GpuTrouble {
    GpuObject device;
    uint64_t kind;
} GpuTrouble;

/* What the parts of a GpuTitle share. Nothing in a message is trusted, and any may be missing.
 * Each file calls only those after it: title, queue, fences, regions, memory, state, clock. */
#pragma once

#include "builder/tasks.h"
#include "protocol/title_gpu.h"
#include "record/events/names.h"
#include "record/gpu/clock.h"
#include "record/gpu/origin.h"
#include "store/streams/rows_gpu.h"
#include "store/write/ring.h"

typedef struct Message {
    GpuOrigin origin;
    union {
        const GpuObject *head; /* at least as long as its type's struct */
        const void *body;
    };
    const uint64_t *tail; /* what follows that struct */
    size_t tail_words;
} Message;

/* A Vulkan object that something is known of. */
typedef struct Object {
    GpuObjectKind kind;
    uint64_t handle;
    char *name; /* NULL if it has none */
    union {
        void *facts;
        struct Device *device;
        struct Queue *queue;
        struct Sync *sync;
        struct Placement *placement;
    };
} Object;

typedef struct Device {
    char *name;
    bool is_calibrated;
    DeviceClock clock;
    GArray *heaps; /* of memory.c's */
} Device;

/* The time from one present to the next. */
typedef struct Presents {
    int64_t count;
    uint64_t swapchain; /* that they follow */
    uint64_t rival;     /* another that has presented since */
    GpuOrigin previous;
    GpuOrigin rival_origin;
} Presents;

struct GpuTitle {
    Builder *builder;
    uint64_t wants; /* GpuWants */
    Process *process;
    TitleNames *names;
    TitleReader *reader;
    GArray *pending; /* messages that wait, with their words in `words` */
    GArray *words;
    GHashTable *objects;
    GPtrArray *queues;
    int device_count;
    int queue_counts[GPU_QUEUE_OTHER + 1];
    Presents frames;
    LossRow lost;
    LossRow untimed_binds;
    OpenSpans open_spans;
};

Object *object_find(const GpuTitle *title, GpuObjectKind kind, uint64_t handle);

/* Finds or adds it; NULL if there are too many. */
Object *object_get(GpuTitle *title, GpuObjectKind kind, uint64_t handle);

/* These two return NULL if the object is unknown. */
static inline void *object_facts(const GpuTitle *title, GpuObjectKind kind, uint64_t handle)
{
    const Object *object = object_find(title, kind, handle);
    return object ? object->facts : NULL;
}

static inline const char *object_name(const GpuTitle *title, GpuObjectKind kind, uint64_t handle)
{
    const Object *object = object_find(title, kind, handle);
    return object ? object->name : NULL;
}

/* The site of a name that the recorder makes up. With `is_numbered`, it has one integer. */
int64_t gpu_site_id(GpuTitle *title, const char *format, bool is_numbered);

/* Sets the id of a row that starts with an EventRow. */
static inline void gpu_number_row(GpuTitle *title, StreamKind kind, EventRow *row)
{
    row->id = writer_new_id(title->builder->writer, kind);
}

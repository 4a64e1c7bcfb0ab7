/* The layer's view of instances, devices and queues.
 *
 * The layer puts a timestamp before and after each batch, and at each label and render pass. The
 * batch itself then copies them to mapped memory and sets a flag there, so a result is read by a
 * plain load: the layer never waits for the GPU while the device is in use. */
#pragma once

#include <pthread.h>

#include "protocol/gpu_bridge.h"
#include "target/vulkan/actions.h"
#include "target/vulkan/containers.h"
#include "target/vulkan/unknown.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define HANDLE(object) ((uint64_t)(uintptr_t)(object))

typedef struct Device Device;

typedef struct Instance {
    VkInstance handle;
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
    INSTANCE_CALLS(DECLARE_POINTER)
    DEBUG_HOOKS(DECLARE_POINTER)
} Instance;

typedef enum Timing {
    TIMING_NONE,
    TIMING_BY_HOST, /* it can neither reset nor copy queries, so the host does that for it */
    TIMING_FULL
} Timing;

/* A queue family, and what the layer has made for it. Under the device's lock. */
typedef struct Family {
    Device *device;
    uint32_t index;
    VkQueueFamilyProperties properties;
    Timing timing;
    uint32_t queue_count; /* that the title has asked for */
    VkCommandPool pool;
    struct Slab *slabs;
    struct Page *free_pages;
    struct Resolve *free_resolves;
    struct Recording *free_recordings;
} Family;

typedef struct Queue {
    VkQueue handle; /* null until the title gets it */
    Family *family;
    /* Held throughout a submit, since threads may share a queue that is internally synchronised.
     * The device's lock is taken under it. */
    pthread_mutex_t submit_lock;
    ByteArray scratch;
    VkFence fence;                        /* tells when the driver is done with `fenced` */
    struct BatchTimer *free_batch_timers; /* from here on, under the device's lock */
    struct BatchTimer *spent; /* reported, but the driver may still count them pending */
    size_t spent_bytes;
    struct BatchTimer *fenced; /* were spent when the fence was submitted */
    struct BatchTimer *oldest; /* in flight */
    struct BatchTimer *newest;
    struct Page *batch_timer_page; /* where the next new one goes */
    uint32_t batch_timer_slot;
} Queue;

struct Device {
    VkDevice handle;
    VkPhysicalDevice physical;
    const Instance *instance;
    PFN_vkGetDeviceProcAddr GetDeviceProcAddr;
    PFN_vkSetDeviceLoaderData set_loader_data;
    VkPhysicalDeviceMemoryProperties memory;
    bool is_calibrated;
    bool has_budget;
    bool has_dynamic_rendering; /* without which no pass can be suspended */
    bool suspends_passes;       /* the title has been seen to */
    uint32_t recording_count;   /* of command buffers that hold, or may get, timestamps */
    Family *families;
    uint32_t family_count;
    Queue *queues;
    uint32_t queue_count;
    DEVICE_CALLS(DECLARE_POINTER)
    Actions actions;
    PFN_vkVoidFunction unknowns[UNKNOWN_LIMIT]; /* by stub; each is looked up at its first call */

    pthread_mutex_t lock;
    uint64_t last_serial;
    uint64_t clock_state; /* the capture that last got a reading of the clocks, and when */
    int64_t clock_ns;
    Map multiview_passes;
};

/* Held to change the list, and to use a device that the title has not passed in. */
extern pthread_mutex_t devices_lock;
extern DispatchEntry *devices;

/* From a VkDevice, a VkQueue or a VkCommandBuffer. */
static inline Device *device_of(const void *handle)
{
    return dispatch_find(&devices, handle);
}

/* From a VkInstance or a VkPhysicalDevice. */
Instance *instance_of(const void *handle);

/* NULL if the title has not got it from this device. */
static inline Queue *queue_of(Device *device, VkQueue handle)
{
    for (Queue *queue = device->queues; queue != device->queues + device->queue_count; queue++) {
        if (__atomic_load_n(&queue->handle, __ATOMIC_ACQUIRE) == handle)
            return queue;
    }
    return NULL;
}

static inline bool device_suspends_passes(const Device *device)
{
    return __atomic_load_n(&device->suspends_passes, __ATOMIC_RELAXED);
}

static inline bool device_has_recordings(const Device *device)
{
    return __atomic_load_n(&device->recording_count, __ATOMIC_RELAXED) > 0;
}

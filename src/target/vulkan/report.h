/* Sends messages to the recorder, and keeps the standing facts for captures that start later. */
#pragma once

#include <time.h>

#include "target/vulkan/layer.h"
#include "tickscope.h"

extern const GpuBridge *bridge;

uint64_t report_state_slowly(void);

/* As GpuBridge.state. Before it first returns a capture, that has been sent the standing facts. */
static inline uint64_t report_state(void)
{
    return tickscope_may_record() ? report_state_slowly() : 0;
}

static inline bool wants_timing(void)
{
    return report_state() & GPU_WANTS_TIMING;
}

static inline GpuObject about(GpuMessageType type, GpuObjectKind kind, uint64_t handle)
{
    return (GpuObject){.type = type, .kind = kind, .handle = handle};
}

#define REPORT(message) bridge->send(&(message), sizeof(message), NULL, 0)

/* Sends a fact if it is wanted, and keeps it, without the tail, in place of any earlier one of its
 * type about its object. */
void report_fact(const GpuObject *fact, size_t size_bytes, const void *tail, size_t tail_bytes);

/* Call this before the driver destroys the object, since the handle may then be given out again. */
void report_gone(GpuObjectKind kind, uint64_t handle);

/* Defines the hook of a function that destroys an object of which the layer keeps only facts. */
#define DESTROY_HOOK(function, Type, kind)                                                         \
    void hook_##function(VkDevice handle, Type object, const VkAllocationCallbacks *allocator)     \
    {                                                                                              \
        report_gone(kind, HANDLE(object));                                                         \
        device_of(handle)->function(handle, object, allocator);                                    \
    }

void report_trouble(const Device *device, GpuTroubleKind kind);

/* Returns `result`, and reports it if the device is lost. */
static inline VkResult report_result(const Device *device, VkResult result)
{
    if (result == VK_ERROR_DEVICE_LOST)
        report_trouble(device, GPU_TROUBLE_DEVICE_LOST);
    return result;
}

static inline int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

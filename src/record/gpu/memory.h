/* Follows device memory, what is placed in it, and each heap's use and budget. */
#pragma once

#include "record/gpu/state.h"

/* The message is the device's. */
void memory_add_heaps(GpuTitle *title, Device *device, const Message *message);

void memory_take_allocation(GpuTitle *title, const Message *message);
void memory_take_resource(GpuTitle *title, const Message *message);
void memory_take_budget(GpuTitle *title, const Message *message);

/* For the OpenSpans of a GpuTitle. */
void memory_write_open_spans(void *title, Writer *writer, int64_t end_ns);

/* Stores the row of an allocation, with all that lies in it, or of a buffer or an image. */
void memory_end(GpuTitle *title, Object *object, int64_t time_ns, bool truncated);

/* The same for all of a device's allocations. */
void memory_end_device(GpuTitle *title, Device *device, int64_t time_ns, bool truncated);

/* The calls about GPU work, memory and fences. A timing capture holds their CPU side only. */
#include "tickscope.h"

void tickscope_gpu_begin(void *context, TickscopeModule *module, uint32_t flags, uint32_t color,
                         const void *format, uint64_t types, const uint64_t *values)
{
    (void)context;
    if (tickscope_may_record())
        tickscope_begin_format(module, flags, color, format, types, values);
}

void tickscope_gpu_marker(void *context, TickscopeModule *module, uint32_t flags, uint32_t color,
                          const void *format, uint64_t types, const uint64_t *values)
{
    (void)context;
    if (tickscope_may_record())
        tickscope_marker_format(module, flags, color, format, types, values);
}

void tickscope_gpu_end(void *context, uint32_t flags)
{
    (void)context, (void)flags;
    if (tickscope_may_record())
        tickscope_end();
}

void tickscope_memory_allocated(uint16_t allocator, uint64_t address, uint64_t size_bytes,
                                uint64_t metadata)
{
    (void)allocator, (void)address, (void)size_bytes, (void)metadata;
}

void tickscope_memory_freed(uint16_t allocator, uint64_t address, uint64_t size_bytes,
                            uint64_t metadata)
{
    (void)allocator, (void)address, (void)size_bytes, (void)metadata;
}

void tickscope_woke_from_fence(uint32_t fence_kind, uint64_t handle, uint64_t value)
{
    (void)fence_kind, (void)handle, (void)value;
}

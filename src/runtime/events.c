/* The entry points of a runtime that is always dormant. */
#include "tickscope.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN
static const uint64_t silence;
TickscopeGate tickscope_gate = {&silence, 0};

void tickscope_begin(uint32_t color, const char *name)
{
}

void tickscope_end(void)
{
}

void tickscope_marker(uint32_t color, const char *name)
{
}

void tickscope_counter(const char *name, double value)
{
}

void tickscope_name_thread(const char *name)
{
}

void tickscope_begin_format(TickscopeModule *module, uint32_t flags, uint32_t color,
                            const void *format, uint64_t types, const uint64_t *values)
{
}

void tickscope_marker_format(TickscopeModule *module, uint32_t flags, uint32_t color,
                             const void *format, uint64_t types, const uint64_t *values)
{
}

void tickscope_counter_encoded(TickscopeModule *module, uint32_t flags, const void *name,
                               double value)
{
}

void tickscope_gpu_begin(void *context, TickscopeModule *module, uint32_t flags, uint32_t color,
                         const void *format, uint64_t types, const uint64_t *values)
{
}

void tickscope_gpu_marker(void *context, TickscopeModule *module, uint32_t flags, uint32_t color,
                          const void *format, uint64_t types, const uint64_t *values)
{
}

void tickscope_gpu_end(void *context, uint32_t flags)
{
}

void tickscope_memory_allocated(uint16_t allocator, uint64_t address, uint64_t size_bytes,
                                uint64_t metadata)
{
}

void tickscope_memory_freed(uint16_t allocator, uint64_t address, uint64_t size_bytes,
                            uint64_t metadata)
{
}

void tickscope_woke_from_fence(uint32_t fence_kind, uint64_t handle, uint64_t value)
{
}

int tickscope_begin_capture(uint32_t kind, const TickscopeCaptureOptions *options)
{
    return TICKSCOPE_FAILED;
}

int tickscope_end_capture(int discard)
{
    return TICKSCOPE_FAILED;
}

uint32_t tickscope_capture_state(void)
{
    return 0;
}
// NOLINTEND

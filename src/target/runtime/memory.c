/* The calls about custom allocators. They do nothing themselves: a capture with --memory hooks
 * them, as it does malloc. */
#include "arch/primitives.h"
#include "tickscope.h"

void tickscope_memory_allocated(uint16_t allocator, uint64_t address, uint64_t size_bytes,
                                uint64_t metadata)
{
    (void)allocator, (void)address, (void)size_bytes, (void)metadata;
    LEAVE_ROOM();
}

void tickscope_memory_freed(uint16_t allocator, uint64_t address, uint64_t size_bytes,
                            uint64_t metadata)
{
    (void)allocator, (void)address, (void)size_bytes, (void)metadata;
    LEAVE_ROOM();
}

/* The calls about custom allocators. */
#include "tickscope.h"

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

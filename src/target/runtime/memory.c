/* The calls about custom allocators. They do nothing themselves: a capture with --memory hooks
 * them, as it does malloc. */
#include "tickscope.h"

/* Five bytes for the hook's jump. */
#define LEAVE_ROOM() __asm__ volatile(".byte 0x0f, 0x1f, 0x44, 0, 0")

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

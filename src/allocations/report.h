/* Writes records for the recorder. Nothing here takes a lock, allocates or changes errno, and all
 * of it does nothing unless a capture is open. */
#pragma once

#include "allocations/frame_rules.h"
#include "protocol/allocations.h"

typedef struct Allocation {
    uint32_t allocator;
    uint64_t address;
    uint64_t size_bytes;
    uint64_t metadata;
} Allocation;

/* `caller` is as for walk_stack. */
void report_allocation(const Allocation *allocation, const uint64_t caller[FRAME_REGISTER_COUNT]);

/* Any kind that has no stack. Only MEMORY_UNMAP has a size. */
void report_release(MemoryRecordKind kind, uint32_t allocator, uint64_t address,
                    uint64_t size_bytes);

/* Writes records for the recorder. Nothing here takes a lock, allocates or changes errno, and all
 * of it does nothing unless a capture is open. */
#pragma once

#include "protocol/allocations.h"
#include "target/common/frame_rules.h"

typedef struct Allocation {
    uint32_t allocator;
    uint64_t address;
    uint64_t size_bytes;
    uint64_t metadata;
} Allocation;

/* `caller` is as for walk_stack. */
void report_allocation(const Allocation *allocation, const uint64_t caller[FRAME_REGISTER_COUNT]);

/* From here on, a thread that waits for the recorder spins. */
void report_stop_sleeping(void);

/* Reports nothing more in this capture, and tells the recorder so. */
void report_give_up(void);

/* `number` is a MemoryDetour's `unseen_number`. */
void report_unseen_call(uint32_t number);

/* Any kind that has no stack. Only MEMORY_UNMAP has a size. */
void report_release(MemoryRecordKind kind, uint32_t allocator, uint64_t address,
                    uint64_t size_bytes);

/* Walks the calling thread's own stack, without frame pointers. Nearly every frame's rules fit a
 * word, which is kept by return address, so a step is a few loads. */
#pragma once

#include "protocol/allocations.h"
#include "target/common/frame_rules.h"

typedef struct Walk {
    uint64_t hash;  /* of the addresses; never 0 */
    uint32_t depth; /* how many */
    MemoryStackEnd end;
} Walk;

/* The registers are a caller's, just after its callee has returned. */
Walk walk_stack(MemoryShared *shared, const uint64_t registers[FRAME_REGISTER_COUNT]);

/* Walks it again, and writes `depth` addresses to the ring from `position` on. */
void walk_into_ring(MemoryShared *shared, const uint64_t registers[FRAME_REGISTER_COUNT],
                    uint64_t position, uint32_t depth);

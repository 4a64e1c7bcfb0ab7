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

typedef struct WalkCache {
    CachedRule *rules;   /* MEMORY_RULE_SLOTS of them */
    uint32_t generation; /* rules of another are stale */
} WalkCache;

/* Address number N goes to `words[(position + N) & mask]`. */
typedef struct WalkOutput {
    uint64_t *words;
    uint64_t mask;
    uint64_t position;
} WalkOutput;

/* The registers are a caller's, just after its callee has returned. */
Walk walk_stack(WalkCache cache, const uint64_t registers[FRAME_REGISTER_COUNT]);

/* The same, and it writes the addresses, up to `limit` of them. */
Walk walk_into(WalkCache cache, const uint64_t registers[FRAME_REGISTER_COUNT], WalkOutput output,
               uint32_t limit);

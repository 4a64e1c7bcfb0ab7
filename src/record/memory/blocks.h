/* Pairs allocations with frees, writes each block when it ends, and keeps each allocator's graphs.
 * Times only rise from one call to the next. A free of a block that is not known does nothing. */
#pragma once

#include "record/memory/stacks.h"
#include "record/memory/table.h"

typedef struct Blocks Blocks;

Blocks *blocks_new(Builder *builder);

/* Ends the graphs, and frees. */
void blocks_finish(Blocks *blocks, int64_t end_ns);

/* Before the first block of each program. The stacks must last until blocks_end_all. */
void blocks_use_stacks(Blocks *blocks, MemoryStacks *stacks);

void blocks_add(Blocks *blocks, const Block *block);

/* Says that this block will soon end. */
void blocks_expect(const Blocks *blocks, uint32_t allocator, uint64_t address);

/* `ended` may be NULL. It gets the block, or one whose start is 0. */
void blocks_end(Blocks *blocks, uint32_t allocator, uint64_t address, int64_t time_ns,
                Block *ended);

/* Takes a range out of the virtual memory. */
void blocks_unmap(Blocks *blocks, uint64_t address, uint64_t size_bytes, int64_t time_ns);

/* Brings the graphs up to a time before which all has been told. */
void blocks_drain(Blocks *blocks, int64_t time_ns);

/* Writes each block that is in use as an unfinished row, once, for a file that is never closed. */
void blocks_note_in_use(Blocks *blocks);

/* `flags` are AllocationFlags. */
void blocks_end_all(Blocks *blocks, int64_t time_ns, uint32_t flags);

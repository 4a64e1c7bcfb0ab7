/* Reads the records of one program of the title. */
#pragma once

#include "record/events/clock.h"
#include "record/memory/blocks.h"
#include "record/session.h"

typedef struct MemoryRing MemoryRing;

/* Takes the memory of the message. */
MemoryRing *memory_ring_new(Session *session, const MemoryMessage *message, Blocks *blocks,
                            TitleClock *clock);

void memory_ring_add_library(MemoryRing *ring, const MemoryLibrary *library);

/* Reads some milliseconds' work of records up to that time. Returns the time up to which all have
 * been read, or 0 if more are waiting. */
int64_t memory_ring_read(MemoryRing *ring, int64_t until_ns);

/* Reads the rest up to `end_ns`, ends the blocks that are left with `flags`, and frees. */
void memory_ring_finish(MemoryRing *ring, int64_t end_ns, uint32_t flags);

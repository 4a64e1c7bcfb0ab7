/* The call stacks that a title has sent. They are kept as frames, since a block may be freed, and
 * so written, many epochs after it was allocated. */
#pragma once

#include "builder/builder.h"
#include "record/memory/agent.h"

typedef struct MemoryStacks MemoryStacks;

MemoryStacks *memory_stacks_new(Builder *builder);
void memory_stacks_free(MemoryStacks *stacks);

void memory_stacks_add_library(MemoryStacks *stacks, const MemoryLibrary *library);

/* `words` are those of a MEMORY_STACK record after its first: at least three. */
void memory_stacks_define(MemoryStacks *stacks, const uint64_t *words, size_t word_count);

/* The number of the stack that has this hash; 0 if none has. */
uint32_t memory_stacks_find(const MemoryStacks *stacks, uint64_t hash);

/* Its id in the present epoch of the capture. */
int64_t memory_stacks_store(MemoryStacks *stacks, uint32_t number);

/* Whether the runtime or the Vulkan layer allocates there, for itself. */
bool memory_stacks_is_tickscopes(const MemoryStacks *stacks, uint32_t number);

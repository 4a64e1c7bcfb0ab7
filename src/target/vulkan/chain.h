/* Reads and edits what a title passes to Vulkan, without ever writing to the title's memory. */
#pragma once

#include <stdbool.h>

#include "target/vulkan/functions.h"

/* The struct of that type in a pNext chain, or NULL. */
static inline const void *chain_find(const void *next, VkStructureType type)
{
    const VkBaseInStructure *link = next;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

typedef struct ChainCopy {
    uint64_t words[128];
} ChainCopy;

/* Copies the chain at `*next` as far as the struct of that type, and returns that. Returns NULL,
 * and leaves `*next` alone, if a struct of unknown size comes first. */
void *chain_edit(const void **next, VkStructureType type, ChainCopy *copy);

/* Returns a list for free(): `names`, with room for `more_count` more; or NULL. */
const char **names_copy(const char *const *names, uint32_t count, uint32_t more_count);

/* Appends a name unless it is there. */
void names_add(const char **names, uint32_t *count, const char *name);

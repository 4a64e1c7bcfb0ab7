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

/* The room that chain_edit may need for that chain. */
size_t chain_copy_bytes(const void *next);

/* Copies the chain at `*next` into `room` as far as the struct of that type, which must be in it,
 * and returns the copy of that struct. */
void *chain_edit(const void **next, VkStructureType type, void *room);

/* Returns a list for free(): `names`, with room for `more_count` more; or NULL. */
const char **names_copy(const char *const *names, uint32_t count, uint32_t more_count);

/* Appends a name unless it is there. */
void names_add(const char **names, uint32_t *count, const char *name);

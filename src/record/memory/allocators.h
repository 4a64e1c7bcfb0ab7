/* Finds the functions of allocators in a library, by their names. */
#pragma once

#include "instrument/patch/target.h"
#include "protocol/allocations.h"

typedef struct AllocatorFunction {
    AddressRange range; /* in the title */
    MemoryDetour detour;
    const char *name; /* interned */
} AllocatorFunction;

/* An array of AllocatorFunction, by address. Of two names for one function, the first counts. */
GArray *allocator_functions_find(const Library *library);

/* Returns a warning, which the caller frees, if the program has a heap that `functions` do not
 * cover; or NULL. */
char *allocator_warn_of_unseen_heap(const Library *program, GArray *functions);

/* The name of the function whose MemoryDetour has this `unseen_number`; or NULL. */
const char *allocator_unseen_function(uint32_t number);

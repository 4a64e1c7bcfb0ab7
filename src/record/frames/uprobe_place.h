/* Chooses the instruction of a present function that gets its uprobe. */
#pragma once

#include "record/frames/present_functions.h"
#include "record/kernel/uprobe_links.h"

typedef struct ProbedLibrary {
    const Binary *binary;
    uint64_t bias;
    int memory_fd;      /* of the process; -1 if that cannot be read */
    bool may_be_hooked; /* then room for a hook comes before the uprobe's cost */
} ProbedLibrary;

/* The cookie lacks the function's number. Returns false if no instruction is left that the process
 * has not written over. */
bool present_uprobe_place(const ProbedLibrary *library, const PresentFunction *function,
                          UprobePlace *place);

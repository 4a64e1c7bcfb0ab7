/* Moves the busy parts of a large summary's memory into huge pages. With small ones, most of a
 * hook's loads miss the TLB, and every 64th new path takes a page fault. */
#pragma once

#include "record/calls/memory.h"

/* The offsets up to which the two parts have been done. Starts as zeros. */
typedef struct HugePages {
    size_t tree_end;
    size_t histograms_end;
} HugePages;

/* Keeps a little ahead of what the probe uses. Takes some milliseconds at most. */
void huge_pages_extend(HugePages *pages, const HooksMemory *memory);

#include "record/calls/huge_pages.h"

#include <sys/mman.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

/* A smaller tree fits the TLB. */
#define LEAST_NODE_COUNT (1 << 15)

#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define AHEAD_BYTES (2 * HUGE_PAGE_BYTES)
#define PAGES_PER_TURN 4

/* The kernel does this whatever its policy for shared memory is, but only through a mapping that is
 * aligned, and only for a range that has a page. If it cannot, the small pages stay. */
static void collapse(char *start)
{
    size_t size_bytes = HUGE_PAGE_BYTES;
    char *room = mmap(NULL, 2 * size_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return;
    char *aligned = room + -(uintptr_t)room % size_bytes;
    if (mremap(start, 0, size_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, aligned) == aligned &&
        madvise(aligned, PAGE_BYTES, MADV_POPULATE_WRITE) == 0)
        madvise(aligned, size_bytes, MADV_COLLAPSE);
    munmap(room, 2 * size_bytes);
}

static void extend(size_t *done_offset, ProbeMemory *shared, const void *start, const void *end)
{
    size_t start_offset = (const char *)start - (char *)shared;
    size_t end_offset = (const char *)end - (char *)shared + AHEAD_BYTES;
    *done_offset = MAX(*done_offset, start_offset - start_offset % HUGE_PAGE_BYTES);
    for (int left = PAGES_PER_TURN; left > 0 && *done_offset + HUGE_PAGE_BYTES <= end_offset;
         left--) {
        collapse((char *)shared + *done_offset);
        *done_offset += HUGE_PAGE_BYTES;
    }
}

void huge_pages_extend(HugePages *pages, const HooksMemory *memory)
{
    ProbeMemory *shared = memory->shared;
    size_t node_count = SHARED(shared->used_counts[PROBE_NODES]);
    size_t word_count = SHARED(shared->used_counts[PROBE_WORDS]);
    if (memory->form != PROBE_TREE || node_count < LEAST_NODE_COUNT ||
        node_count > PROBE_NODE_LIMIT || word_count > PROBE_WORD_LIMIT)
        return;
    extend(&pages->tree_end, shared, shared->buckets, shared->nodes + node_count);
    extend(&pages->histograms_end, shared, shared->words, shared->words + word_count);
}

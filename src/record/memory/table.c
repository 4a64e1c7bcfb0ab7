#include "record/memory/table.h"

#include <sys/mman.h>

#define FIRST_SLOT_COUNT 1024
#define HUGE_PAGE_BYTES (2 << 20)

BlockTable block_table_new(void)
{
    return (BlockTable){g_new0(Block, FIRST_SLOT_COUNT), FIRST_SLOT_COUNT, 0};
}

/* The title waits while a large table is filled, and page faults would be most of that time. */
static void ask_for_huge_pages(const BlockTable *table)
{
    uintptr_t start = ((uintptr_t)table->slots + HUGE_PAGE_BYTES - 1) & -HUGE_PAGE_BYTES;
    uintptr_t end = (uintptr_t)(table->slots + table->slot_count) & -HUGE_PAGE_BYTES;
    if (start < end)
        madvise((void *)start, end - start, MADV_HUGEPAGE);
}

static void grow(BlockTable *table)
{
    g_autofree Block *old = table->slots;
    size_t old_count = table->slot_count;
    table->slot_count *= 2;
    table->slots = g_new0(Block, table->slot_count);
    ask_for_huge_pages(table);
    for (const Block *block = old; block < old + old_count; block++) {
        if (block->start_ns)
            *block_table_slot(table, block->allocator, block->address) = *block;
    }
}

void block_table_put(BlockTable *table, Block *slot, const Block *block)
{
    table->count += !slot->start_ns;
    *slot = *block;
    if (table->count * 2 > table->slot_count)
        grow(table);
}

/* Moves later blocks back into the hole, so that no search has to pass a free slot. */
void block_table_remove(BlockTable *table, Block *slot)
{
    size_t mask = table->slot_count - 1;
    size_t hole = slot - table->slots;
    for (size_t at = (hole + 1) & mask; table->slots[at].start_ns; at = (at + 1) & mask) {
        const Block *block = &table->slots[at];
        size_t home = block_table_home(table, block->allocator, block->address);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            table->slots[hole] = *block;
            hole = at;
        }
    }
    table->slots[hole].start_ns = 0;
    table->count--;
}

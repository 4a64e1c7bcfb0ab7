/* The blocks that are allocated now, by allocator and address. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Block {
    uint64_t address;
    uint64_t size_bytes;
    uint64_t metadata;
    int64_t start_ns; /* 0 in a free slot */
    uint32_t allocator;
    uint32_t thread_id;
    uint32_t stack; /* its number among the MemoryStacks */
    uint32_t flags;
} Block;

typedef struct BlockTable {
    Block *slots;
    size_t slot_count; /* a power of two, and at least twice the blocks */
    size_t count;
} BlockTable;

BlockTable block_table_new(void);

/* Blocks of one 256-byte stretch lie side by side, since programs use them together. */
static inline size_t block_table_home(const BlockTable *table, uint32_t allocator, uint64_t address)
{
    uint64_t stretch = (address >> 8) + (address << 60) + ((uint64_t)allocator << 40);
    uint64_t hash = (stretch ^ stretch >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 30;
    return (hash + (address >> 4 & 15)) & (table->slot_count - 1);
}

/* The block's slot, or the free one where it belongs. */
static inline Block *block_table_slot(const BlockTable *table, uint32_t allocator, uint64_t address)
{
    for (size_t at = block_table_home(table, allocator, address);;
         at = (at + 1) & (table->slot_count - 1)) {
        Block *slot = &table->slots[at];
        if (!slot->start_ns || (slot->address == address && slot->allocator == allocator))
            return slot;
    }
}

/* Each takes a slot from block_table_slot, and leaves none valid. */
void block_table_put(BlockTable *table, Block *slot, const Block *block);
void block_table_remove(BlockTable *table, Block *slot);

/* A flat hash table of bounded size, from a pair of words to an id. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct IdSlot {
    uint64_t first;
    uint64_t second;
    int64_t id; /* 0 in a free slot */
} IdSlot;

typedef struct IdTable {
    IdSlot *slots;
    unsigned bits; /* there are 2^bits slots */
    unsigned most_bits;
    size_t count;
} IdTable;

void id_table_init(IdTable *table, unsigned most_bits);
void id_table_destroy(IdTable *table);
void id_table_empty(IdTable *table);

/* Whether `count` more keys fit. */
bool id_table_has_room(const IdTable *table, size_t count);

/* Sets the id of a key. A table that has no room forgets all other keys first. */
void id_table_set(IdTable *table, uint64_t first, uint64_t second, int64_t id);

/* The key's slot, or the free one where it belongs. */
static inline IdSlot *id_table_slot(const IdTable *table, uint64_t first, uint64_t second)
{
    uint64_t hash = first * UINT64_C(0x9e3779b97f4a7c15) + second * UINT64_C(0xc2b2ae3d27d4eb4f);
    size_t mask = ((size_t)1 << table->bits) - 1;
    for (size_t at = hash >> (64 - table->bits);; at = (at + 1) & mask) {
        IdSlot *slot = &table->slots[at];
        if ((slot->first == first && slot->second == second) || !slot->id)
            return slot;
    }
}

/* Returns 0 for an unknown key. */
static inline int64_t id_table_get(const IdTable *table, uint64_t first, uint64_t second)
{
    return id_table_slot(table, first, second)->id;
}

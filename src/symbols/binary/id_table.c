#include "symbols/binary/id_table.h"

#define FIRST_BITS 10

static size_t capacity(unsigned bits)
{
    return ((size_t)1 << bits) / 4 * 3;
}

void id_table_init(IdTable *table, unsigned most_bits)
{
    unsigned bits = MIN(FIRST_BITS, most_bits);
    *table = (IdTable){g_new0(IdSlot, (size_t)1 << bits), bits, most_bits, 0};
}

void id_table_destroy(IdTable *table)
{
    g_clear_pointer(&table->slots, g_free);
}

void id_table_empty(IdTable *table)
{
    id_table_destroy(table);
    id_table_init(table, table->most_bits);
}

bool id_table_has_room(const IdTable *table, size_t count)
{
    return table->count + count <= capacity(table->most_bits);
}

static void grow(IdTable *table)
{
    g_autofree IdSlot *old_slots = table->slots;
    size_t old_count = (size_t)1 << table->bits++;
    table->slots = g_new0(IdSlot, old_count * 2);
    for (const IdSlot *slot = old_slots; slot < old_slots + old_count; slot++) {
        if (slot->id)
            *id_table_slot(table, slot->first, slot->second) = *slot;
    }
}

void id_table_set(IdTable *table, uint64_t first, uint64_t second, int64_t id)
{
    if (!id_table_get(table, first, second)) {
        if (!id_table_has_room(table, 1))
            id_table_empty(table);
        else if (table->count == capacity(table->bits))
            grow(table);
        table->count++;
    }
    *id_table_slot(table, first, second) = (IdSlot){first, second, id};
}

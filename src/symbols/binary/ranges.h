/* Looks up addresses in arrays whose items each start with an AddressRange. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct AddressRange {
    uint64_t start;
    uint64_t end; /* the first address past it */
} AddressRange;

static inline bool range_holds(const AddressRange *range, uint64_t address)
{
    return address >= range->start && address < range->end;
}

/* Sorts by start. Items that start together keep their order. */
void ranges_sort(GArray *items);

/* Of sorted items, the last that starts at or before `address`, if it holds it; or NULL. */
void *ranges_find(GArray *items, uint64_t address);

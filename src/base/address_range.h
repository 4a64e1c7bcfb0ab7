/* A range of addresses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct AddressRange {
    uint64_t start;
    uint64_t end; /* the first address past the range */
} AddressRange;

static inline bool range_holds(const AddressRange *range, uint64_t address)
{
    return address >= range->start && address < range->end;
}

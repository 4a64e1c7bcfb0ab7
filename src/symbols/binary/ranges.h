/* Looks up addresses in arrays whose items each start with an AddressRange. */
#pragma once

#include "base/address_range.h"
#include "base/each.h"
#include <glib.h>

/* Orders any items that start with a uint64_t address. */
int compare_addresses(const void *left, const void *right);

/* Sorts by start. Items that start together keep their order. */
void ranges_sort(GArray *items);

/* The last sorted item that starts at or before `address`; NULL unless it holds the address. */
void *ranges_find(GArray *items, uint64_t address);

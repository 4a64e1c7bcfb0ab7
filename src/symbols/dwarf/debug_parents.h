/* Finds the DWARF entry that encloses another. Entries have no link to their parent, and listing a
 * scope's children can mean reading all that is below it, so the lists are kept. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

typedef struct DieParents DieParents;

/* The result adds its memory to `*size_bytes` as it grows. */
DieParents *die_parents_new(size_t *size_bytes);
void die_parents_free(DieParents *parents);

/* Returns false for a unit's own entry. */
bool die_parents_find(DieParents *parents, Dwarf_Die *die, Dwarf_Die *parent);

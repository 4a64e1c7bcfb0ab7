/* Finds where functions start and end in stripped code, from the FDEs of .eh_frame. */
#pragma once

#include <libelf.h>

#include "cfi/entries.h"
#include "symbols/binary/ranges.h"

/* Returns the section, which is empty if there is none, and its link-time address. */
Bytes eh_frame_find(Elf *elf, uint64_t *address);

/* Returns a sorted array of AddressRange, in link-time addresses. `elf` may be NULL. */
GArray *function_ranges_read(Elf *elf);

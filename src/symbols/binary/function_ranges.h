/* Finds where functions start and end in stripped code, from the FDEs of .eh_frame. */
#pragma once

#include <libelf.h>

#include "symbols/binary/ranges.h"

/* Returns a sorted array of AddressRange, in link-time addresses. `elf` may be NULL. */
GArray *function_ranges_read(Elf *elf);

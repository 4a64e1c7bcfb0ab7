/* Names the code of one binary, from the best of its DWARF, its symbols and its unwind rules. */
#pragma once

#include "symbols/binary.h"
#include "symbols/name_source.h"

typedef struct DebugSearch DebugSearch;

/* Both must outlive the source. For an unread binary it takes offsets in the file, and looks for
 * a copy by build id. */
NameSource *elf_names_new(const Binary *binary, DebugSearch *search);

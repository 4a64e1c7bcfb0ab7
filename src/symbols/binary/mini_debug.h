/* Unpacks .gnu_debugdata, the compressed symbol table that some distributions leave in binaries. */
#pragma once

#include <libelf.h>

#include "symbols/binary/binary.h"

/* Returns the ELF file in that section, held in memory; or NULL. */
Binary *mini_debug_unpack(Elf *elf);

/* Names the code of a Windows image, from the best of its PDB, DWARF, COFF symbols and exports. */
#pragma once

#include "symbols/names/elf_names.h"

/* The binary must outlive the source. For an unread binary, files are looked for by build id. */
NameSource *pe_names_new(Symbolizer *symbolizer, const Binary *binary);

/* Names the code of a binary, from the best of its DWARF, its symbols and its unwind rules. */
#pragma once

#include "symbols/binary/binary.h"
#include "symbols/binary/symbol_table.h"

/* What the sources of one thread share: where to look for files, and a budget of memory. */
typedef struct Symbolizer Symbolizer;

/* `symbol_paths` may be NULL. A binary whose compressed DWARF would take the total past
 * `inflation_limit_bytes` gets no lines. */
Symbolizer *symbolizer_new(char **symbol_paths, size_t inflation_limit_bytes);

/* Free the symbolizer's NameSources first. */
void symbolizer_free(Symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)

/* From any thread: gives up on downloads and on DWARF, for good. */
void symbolizer_hurry(Symbolizer *symbolizer);

typedef enum Numbering {
    LINK_ADDRESSES,
    FILE_OFFSETS
} Numbering;

/* The binary must outlive the source. For an unread binary, a copy is looked for by build id. */
NameSource *elf_names_new(Symbolizer *symbolizer, const Binary *binary, Numbering numbering);

/* The symbols of a source from elf_names_new, with no DWARF read; NULL without a file. They last
 * until the source is asked about an address, and beyond that while its files are intact. */
SymbolTable *elf_names_symbols(NameSource *source);

/* The names that a PE image has itself: COFF symbols, exports and DWARF. */
#pragma once

#include "symbols/binary/symbol_table.h"
#include "symbols/pe/pe_image.h"

/* Both add symbols without sizes, at the preferred base. `text` gets their names. The first
 * returns whether the image has any. */
bool pe_add_coff_symbols(const PeImage *image, SymbolTable *table, GStringChunk *text);
void pe_add_exports(const PeImage *image, SymbolTable *table, GStringChunk *text);

/* libdw reads only ELF. This maps the file behind an ELF header that lists its DWARF sections. */
typedef struct DwarfView {
    char *bytes;
    size_t size_bytes;
} DwarfView;

/* Returns NULL on failure. End the handle before closing the view. */
Elf *dwarf_view_open(DwarfView *view, const PeImage *image);
void dwarf_view_close(DwarfView *view);

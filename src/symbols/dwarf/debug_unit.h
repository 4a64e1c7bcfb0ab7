/* One compilation unit of DWARF: which function, inlined calls and line an address lies in. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/binary/symbol_table.h"
#include "symbols/dwarf/debug_package.h"

/* Inlining that nests deeper than this is cut at its inner end. */
#define SCOPE_DEPTH_LIMIT 256

typedef struct DebugUnit DebugUnit;

typedef PackagedUnit *PackageSearch(void *context, Dwarf_Die *skeleton);

/* Indexes the unit's functions. With split DWARF, `die` is the skeleton, and `search` is asked if
 * its .dwo file is not found. */
DebugUnit *debug_unit_new(Dwarf_Die *die, SymbolTable *symbols, PackageSearch *search,
                          void *context);
void debug_unit_free(DebugUnit *unit);

/* An estimate of what the unit holds in memory, here and in libdw. */
size_t debug_unit_size_bytes(const DebugUnit *unit);

/* The name of the unit's .dwo file if that file was not found; else NULL. */
const char *debug_unit_missing_file(DebugUnit *unit);

/* Fills `scopes` with the inlined calls that hold the address, innermost first, and then their
 * function. Returns how many; 0 if the address is in no function. */
size_t debug_unit_find_scopes(DebugUnit *unit, uint64_t address,
                              Dwarf_Die scopes[SCOPE_DEPTH_LIMIT + 1]);

typedef struct InlinedCopy {
    Dwarf_Die die;
    uint64_t size_bytes; /* with what was inlined into it in turn */
} InlinedCopy;

/* An array of InlinedCopy for the function that holds the address, at any depth. */
GArray *debug_unit_list_inlined(DebugUnit *unit, uint64_t address);

/* Returns the file, which the caller frees, or NULL. */
char *debug_unit_find_line(DebugUnit *unit, uint64_t address, int64_t *line);

/* The path that a DW_AT_decl_file or DW_AT_call_file names, which the caller frees; or NULL. */
char *debug_unit_file(DebugUnit *unit, Dwarf_Attribute *attribute);

/* The symbol of an out-of-line copy, in this unit, of the function `origin`; or NULL. */
const Symbol *debug_unit_symbol(const DebugUnit *unit, const Dwarf_Die *origin);

/* The entry that all inlined and out-of-line copies of a function refer to. */
Dwarf_Die debug_die_origin(Dwarf_Die *die);

/* Steps through the ranges of code that the linker has kept. Start with a zeroed cursor. */
typedef struct RangeCursor {
    ptrdiff_t position;
    Dwarf_Addr base;
    Dwarf_Addr unit_address; /* that lists of ranges count from, if libdw cannot know it */
} RangeCursor;

bool debug_die_next_range(Dwarf_Die *die, RangeCursor *cursor, AddressRange *range);

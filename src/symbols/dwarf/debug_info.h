/* The DWARF of one binary: lines and inlined calls by address. Units are read as they are needed.
 */
#pragma once

#include "symbols/binary/debug_search.h"
#include "symbols/binary/symbol_table.h"

typedef struct DebugInfo DebugInfo;

/* Bounds the memory of all the DebugInfo of one thread. */
typedef struct DebugPool {
    size_t inflation_left_bytes; /* for compressed sections, which stay in memory whole */
    size_t cached_bytes;         /* in units, which are all dropped when they grow too large */
    GSList *members;
} DebugPool;

/* Returns NULL if the file's DWARF cannot be used; `problem` then says why, and the cure.
 * The arguments must outlive the result. */
DebugInfo *debug_info_new(const Binary *file, SymbolTable *symbols, DebugSearch *search,
                          DebugPool *pool, GString *problem);
/* The same from a handle to the file's DWARF, which it takes. */
DebugInfo *debug_info_new_from(Elf *elf, const Binary *file, SymbolTable *symbols,
                               DebugSearch *search, DebugPool *pool, GString *problem);
void debug_info_free(DebugInfo *info);

/* Takes `paths`: the DWARF packages in which to look for a unit whose .dwo file is not there. */
void debug_info_set_package_paths(DebugInfo *info, char **paths);

/* Adds the address's places, innermost first. Returns false, and adds none, if it finds no name. */
bool debug_info_describe(DebugInfo *info, uint64_t address, CodeLocations *places);

/* As NameSource.list_inlined. */
void debug_info_list_inlined(DebugInfo *info, uint64_t address, CodeLocations *places);

/* The first .dwo file that was needed and not found; or NULL. */
const char *debug_info_missing_file(const DebugInfo *info);

/* Gives back the file's pages until they are next needed. */
void debug_info_rest(DebugInfo *info);

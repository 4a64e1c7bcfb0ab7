/* The functions, inlined calls and lines of one object file in a PDB. */
#pragma once

#include "symbols/names/name_source.h"
#include "symbols/pdb/pdb_types.h"

/* What the modules of a PDB share. */
typedef struct PdbTables {
    Msf *msf;
    PdbTypes *types;
    uint32_t names_stream;
    GArray *section_addresses; /* of uint32_t */
} PdbTables;

typedef struct PdbModulePlace {
    uint32_t stream;
    uint32_t symbol_bytes;
    uint32_t old_line_bytes;
    uint32_t line_bytes;
} PdbModulePlace;

typedef struct PdbModule PdbModule;

/* Takes an offset and then a section's number. Returns 0 if there is no such section. */
uint64_t pdb_take_address(const PdbTables *tables, Bytes *bytes);
uint64_t pdb_address(const PdbTables *tables, uint32_t section, uint32_t offset);

/* Returns NULL if the module's records are damaged. */
PdbModule *pdb_module_new(const PdbTables *tables, const PdbModulePlace *place);
void pdb_module_free(PdbModule *module);

/* Adds the address's places, innermost first. Returns false, and adds none, if it finds no name. */
bool pdb_module_describe(PdbModule *module, uint64_t address, CodeLocations *places);

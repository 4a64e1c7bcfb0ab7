/* A PDB, the debug file of a Windows image. Modules are read as they are needed. For one thread. */
#pragma once

#include "symbols/names/name_source.h"

typedef struct Pdb Pdb;

/* Reads only what identifies the file. Returns NULL unless it is a sound PDB. */
Pdb *pdb_open(const char *path);
void pdb_free(Pdb *pdb);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pdb, pdb_free)

const char *pdb_path(const Pdb *pdb);

/* As PeImage.build_id. */
const char *pdb_build_id(const Pdb *pdb);

/* Reads the list of modules, which the calls below need. Returns false if that is damaged. */
bool pdb_load(Pdb *pdb);

/* False if it has only public symbols. */
bool pdb_has_lines(const Pdb *pdb);

/* Whether a module that was needed was damaged, or the file has been written to. */
bool pdb_is_damaged(const Pdb *pdb);

/* Adds the address's places, innermost first. Returns false, and adds none, if it finds no name. */
bool pdb_describe(Pdb *pdb, uint64_t address, CodeLocations *places);

/* The mangled name of the last public function at or before the address, and its start; or NULL. */
char *pdb_find_public(Pdb *pdb, uint64_t address, uint64_t *start);

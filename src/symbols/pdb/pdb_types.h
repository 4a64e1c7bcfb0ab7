/* The names of inlined functions, from a PDB's two streams of type records. */
#pragma once

#include "symbols/pdb/msf.h"

typedef struct PdbTypes PdbTypes;

PdbTypes *pdb_types_new(Msf *msf);
void pdb_types_free(PdbTypes *types);

/* The qualified name of the function with that id, and the index of its type; or NULL. */
char *pdb_types_function_name(PdbTypes *types, uint32_t id, uint32_t *type_index);

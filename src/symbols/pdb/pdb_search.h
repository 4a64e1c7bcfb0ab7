/* Finds the PDB of a Windows image. A file counts only if its GUID and age are the image's. */
#pragma once

#include "symbols/binary/debug_search.h"
#include "symbols/pdb/pdb.h"

/* `linked_path` is the one in the image, or NULL. Returns a loaded PDB, or else NULL and appends to
 * `remarks` a clause in brackets for a namesake that is damaged or from another build. */
Pdb *pdb_search(DebugSearch *search, const char *image_path, const char *linked_path,
                const char *build_id, GString *remarks);

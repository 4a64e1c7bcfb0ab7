/* A small Windows program and its PDB, which clang and lld-link make. */
#pragma once

#include <glib.h>

/* `extension` is "exe", "pdb", or "symbols" for the program with a COFF symbol table. */
GBytes *windows_seed_new(const char *extension);

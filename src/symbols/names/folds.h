/* Names code that stands for several functions, since identical ones were folded into one. */
#pragma once

#include "symbols/binary/symbol_table.h"

typedef struct Folds Folds;

/* `elf` is the file that the symbols come from, or NULL. The table must outlive the result. */
Folds *folds_new(SymbolTable *symbols, Elf *elf);
void folds_free(Folds *folds);

/* From now on, folded code at the address has just the name of that symbol. Returns the name of a
 * function that it was folded with, which the caller frees; or NULL. */
char *folds_prefer(Folds *folds, uint64_t address, const char *symbol);

/* If the address lies in folded code, rewrites its places, which start at `first_place`. */
void folds_mark(Folds *folds, uint64_t address, CodeLocations *places, guint first_place);

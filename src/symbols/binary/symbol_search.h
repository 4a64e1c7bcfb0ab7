/* Finds the symbol at an address in one pass over a binary's own table. For a few questions, that
 * costs less than sorting the table as symbol_table.h does. */
#pragma once

#include "symbols/binary/binary.h"

typedef struct SymbolSearch SymbolSearch;

typedef struct FoundSymbol {
    AddressRange range; /* link-time */
    const char *name;   /* mangled, and valid as long as the search; NULL if there is none */
} FoundSymbol;

SymbolSearch *symbol_search_new(const Binary *binary);
void symbol_search_free(SymbolSearch *search);

/* The function or variable that holds a link-time address. */
FoundSymbol symbol_search_find(SymbolSearch *search, uint64_t address);

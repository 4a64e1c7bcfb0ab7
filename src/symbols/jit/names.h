/* Turns what a compiler calls a function into a name, a file and a line. */
#pragma once

#include "symbols/jit/symbols.h"
#include "symbols/names/name_source.h"

/* Adds the one place of an address in `symbol`. A function has the same name in every tier. */
void jit_symbol_describe(const JitSymbol *symbol, uint64_t address, CodeLocations *places);

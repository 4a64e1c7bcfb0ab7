/* The function symbols of a binary, by address, from any number of its ELF files. */
#pragma once

#include <libelf.h>

#include "symbols/binary/binary.h"
#include "symbols/names/name_source.h"

typedef struct Symbol {
    AddressRange range;
    const char *name; /* mangled, as in the ELF file */
    uint32_t unit;    /* numbers the object file of a local symbol; 0 for a global one */
    bool is_weak;
    bool is_sized;    /* else the symbol is taken to reach the next symbol */
    bool is_stub;     /* a PLT entry for `name` */
    bool is_resolver; /* of an ifunc: the symbol's code returns the function `name` */
} Symbol;

typedef struct SymbolTable SymbolTable;

SymbolTable *symbol_table_new(void);
void symbol_table_free(SymbolTable *table);

/* The symbol's name must outlive the table. */
void symbol_table_add(SymbolTable *table, const Symbol *symbol);

/* Adds .symtab, or failing that .dynsym. The handle must outlive the table. */
void symbol_table_add_file(SymbolTable *table, Elf *elf);

/* Adds the PLT's stubs. `elf` is the binary's own file. */
void symbol_table_add_stubs(SymbolTable *table, const Binary *binary, Elf *elf);

/* Where a function only jumps to a nameless target, gives the target that function's name.
 * `functions` has the ranges of all functions. */
void symbol_table_follow_jumps(SymbolTable *table, const Binary *binary, GArray *functions);

/* Of the symbols that hold the address, the one that programmers know best; or NULL. */
const Symbol *symbol_table_find(SymbolTable *table, uint64_t address);

/* Arrays of Symbol, which the table owns: those that symbol_table_find gives, by address; and the
 * others, which are further names for those or labels inside them. */
GArray *symbol_table_symbols(SymbolTable *table);
GArray *symbol_table_aliases(SymbolTable *table);

/* Adds the symbol's function, at a line that may be unknown. */
void symbol_table_describe(SymbolTable *table, const Symbol *symbol, const char *file, int64_t line,
                           CodeLocations *places);

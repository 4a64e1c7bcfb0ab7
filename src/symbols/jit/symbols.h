/* The functions that a JIT compiler has in memory at one time. */
#pragma once

#include <glib.h>

#include "base/address_range.h"
#include "cfi/bytes.h"

typedef struct JitSymbol {
    AddressRange range;
    const char *name;   /* as the compiler wrote it */
    Bytes lines;        /* the entries of a jitdump's debug record */
    uint64_t line_base; /* the address that those entries give to the function's start */
    Bytes eh_frame;
    uint64_t serial; /* differs between all symbols, and is not 0 */
    bool is_used;    /* set by whoever remembers an answer that came from the symbol */
} JitSymbol;

typedef struct JitSymbols {
    GTree *tree; /* of JitSymbol, without overlap */
    size_t size_bytes;
    bool is_full;         /* a symbol was left out */
    bool has_grown;       /* the owner clears this and the next */
    bool has_lost_a_used; /* a symbol with `is_used` was replaced */
} JitSymbols;

void jit_symbols_init(JitSymbols *symbols);
void jit_symbols_destroy(JitSymbols *symbols);

/* Adds a copy of `symbol`, which replaces those that it overlaps. */
void jit_symbols_add(JitSymbols *symbols, const JitSymbol *symbol);

/* Moves the function that starts at `from`, if there is one. */
void jit_symbols_move(JitSymbols *symbols, uint64_t from, uint64_t to);

/* Returns NULL if no function holds the address. The result lasts until the next change. */
JitSymbol *jit_symbols_find(const JitSymbols *symbols, uint64_t address);

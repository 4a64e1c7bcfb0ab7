#include "symbols/jit/symbols.h"

#include <stdatomic.h>

/* About 600,000 functions of a perf map. */
#define SIZE_LIMIT_BYTES (128 << 20)
#define NODE_BYTES 64

/* Ranges that overlap count as equal. */
static int compare_ranges(const void *left, const void *right, void *context G_GNUC_UNUSED)
{
    const AddressRange *a = left;
    const AddressRange *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

void jit_symbols_init(JitSymbols *symbols)
{
    *symbols = (JitSymbols){.tree = g_tree_new_full(compare_ranges, NULL, g_free, NULL)};
}

void jit_symbols_destroy(JitSymbols *symbols)
{
    g_tree_unref(symbols->tree);
}

static size_t size_of(const JitSymbol *symbol)
{
    return sizeof *symbol + strlen(symbol->name) + 1 + symbol->lines.size_bytes +
           symbol->eh_frame.size_bytes;
}

static uint8_t *keep_bytes(Bytes *bytes, uint8_t *room)
{
    if (bytes->size_bytes)
        memcpy(room, bytes->start, bytes->size_bytes);
    bytes->start = room;
    return room + bytes->size_bytes;
}

/* The copy and all that it points to are one block. */
static JitSymbol *copy_symbol(const JitSymbol *symbol)
{
    static _Atomic uint64_t last_serial;
    JitSymbol *copy = g_malloc(size_of(symbol));
    *copy = *symbol;
    char *name = (char *)keep_bytes(&copy->eh_frame, keep_bytes(&copy->lines, (uint8_t *)&copy[1]));
    copy->name = memcpy(name, symbol->name, strlen(symbol->name) + 1);
    copy->serial = ++last_serial;
    copy->is_used = false;
    return copy;
}

static void remove_overlaps(JitSymbols *symbols, AddressRange range)
{
    for (const JitSymbol *old; (old = g_tree_lookup(symbols->tree, &range));) {
        symbols->has_lost_a_used |= old->is_used;
        symbols->size_bytes -= size_of(old) + NODE_BYTES;
        g_tree_remove(symbols->tree, old);
    }
}

void jit_symbols_add(JitSymbols *symbols, const JitSymbol *symbol)
{
    if (symbol->range.end <= symbol->range.start || !*symbol->name)
        return;
    JitSymbol *copy = copy_symbol(symbol);
    remove_overlaps(symbols, copy->range);
    if (symbols->size_bytes + size_of(copy) > SIZE_LIMIT_BYTES) {
        symbols->is_full = true;
        g_free(copy);
        return;
    }
    symbols->size_bytes += size_of(copy) + NODE_BYTES;
    symbols->has_grown = true;
    g_tree_insert(symbols->tree, copy, copy);
}

void jit_symbols_move(JitSymbols *symbols, uint64_t from, uint64_t to)
{
    const JitSymbol *old = jit_symbols_find(symbols, from);
    if (!old || old->range.start != from)
        return;
    g_autofree JitSymbol *moved = copy_symbol(old);
    moved->range = (AddressRange){to, to + (old->range.end - from)};
    remove_overlaps(symbols, old->range);
    jit_symbols_add(symbols, moved);
}

JitSymbol *jit_symbols_find(const JitSymbols *symbols, uint64_t address)
{
    return address == UINT64_MAX
               ? NULL
               : g_tree_lookup(symbols->tree, &(AddressRange){address, address + 1});
}

#include "symbols/dwarf/debug_parents.h"

#include "symbols/binary/ranges.h"

/* A DWARF entry whose children lie in `range`, a range of addresses in libdw's memory. */
typedef struct Scope {
    AddressRange range;
    Dwarf_Die die;
} Scope;

struct DieParents {
    GHashTable *inner_scopes; /* an entry's address to an array of Scope */
    size_t *size_bytes;
};

DieParents *die_parents_new(size_t *size_bytes)
{
    DieParents *parents = g_new0(DieParents, 1);
    parents->inner_scopes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    parents->size_bytes = size_bytes;
    return parents;
}

void die_parents_free(DieParents *parents)
{
    g_hash_table_unref(parents->inner_scopes);
    g_free(parents);
}

static GArray *inner_scopes_of(DieParents *parents, Dwarf_Die *outer)
{
    GArray *scopes = g_hash_table_lookup(parents->inner_scopes, outer->addr);
    if (scopes)
        return scopes;
    scopes = g_array_new(FALSE, FALSE, sizeof(Scope));
    Dwarf_Die die;
    for (int status = dwarf_child(outer, &die); status == 0;) {
        Scope scope = {{(uintptr_t)die.addr + 1, UINT64_MAX}, die};
        status = dwarf_siblingof(&scope.die, &die);
        if (status == 0)
            scope.range.end = (uintptr_t)die.addr;
        if (dwarf_haschildren(&scope.die) > 0)
            g_array_append_val(scopes, scope);
    }
    g_hash_table_insert(parents->inner_scopes, outer->addr, scopes);
    *parents->size_bytes += (scopes->len + 1) * sizeof(Scope);
    return scopes;
}

bool die_parents_find(DieParents *parents, Dwarf_Die *die, Dwarf_Die *parent)
{
    if (!dwarf_diecu(die, parent, NULL, NULL) || parent->addr == die->addr)
        return false;
    const Scope *scope;
    while ((scope = ranges_find(inner_scopes_of(parents, parent), (uintptr_t)die->addr)))
        *parent = scope->die;
    return true;
}

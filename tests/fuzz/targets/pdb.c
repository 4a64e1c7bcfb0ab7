/* The reader of PDBs. The input is the file. */
#include "symbols/pdb/pdb.h"
#include "base/each.h"
#include "target.h"
#include "windows_seed.h"

#define CODE_START 0x1000
#define CODE_END 0x1400

static bool run(Input input)
{
    g_autoptr(Pdb) pdb = pdb_open(fuzz_file(input.bytes, input.size_bytes));
    if (!pdb || !pdb_load(pdb))
        return false;
    CodeLocations places;
    code_locations_init(&places);
    for (uint64_t address = CODE_START; address < CODE_END; address += 13) {
        guint earlier_count = places.items->len;
        bool is_named = pdb_describe(pdb, address, &places);
        g_assert_true(is_named == (places.items->len > earlier_count));
        uint64_t start = 0;
        g_free(pdb_find_public(pdb, address, &start));
        g_assert_cmpuint(start, <=, address);
    }
    FOR_EACH (const CodeLocation, place, places.items)
        g_assert_true(g_utf8_validate(place->name, -1, NULL));
    bool has_names = places.items->len > 0;
    code_locations_destroy(&places);
    return has_names;
}

static void add_seeds(GPtrArray *seeds)
{
    g_ptr_array_add(seeds, windows_seed_new("pdb"));
}

const FuzzTarget pdb_target = {"pdb", add_seeds, run, 1000};

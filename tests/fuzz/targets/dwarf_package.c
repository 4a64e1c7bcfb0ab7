/* The reader of a DWARF package's index. The input is .debug_cu_index. */
#include "symbols/dwarf/debug_package.h"
#include "target.h"

#define UNIT_ID 0x500000003

static bool run(Input input)
{
    g_autofree uint8_t *bytes = g_memdup2(input.bytes, input.size_bytes);
    AddressRange parts[PACKAGE_SECTION_COUNT];
    if (!package_index_find(bytes, input.size_bytes, UNIT_ID, parts))
        return false;
    for (int section = 0; section < PACKAGE_SECTION_COUNT; section++)
        g_assert_cmpuint(parts[section].start, <=, parts[section].end);
    return true;
}

/* Two slots, of which the second has the one unit, with two sections. */
static void add_seeds(GPtrArray *seeds)
{
    const uint32_t seed[] = {5, 2, 1, 2, 0, 0, 3, 5, 0, 1, 1, 3, 0, 0, 40, 20};
    g_ptr_array_add(seeds, g_bytes_new(seed, sizeof seed));
}

const FuzzTarget dwarf_package_target = {"dwarf_package", add_seeds, run, 2000};

/* Takes split units out of a DWARF package (.dwp), which libdw reads only from elfutils 0.191 on.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/binary/binary.h"

typedef struct DebugPackage DebugPackage;

/* Returns NULL if the file is no package, or if inflating it takes more than is left. */
DebugPackage *debug_package_open(const char *path, size_t *inflation_left_bytes);
void debug_package_free(DebugPackage *package);

/* Gives back the file's pages until they are next needed. */
void debug_package_rest(DebugPackage *package);

/* A unit that stands by itself: it has its skeleton's addresses, but knows of no skeleton. */
typedef struct PackagedUnit {
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_Die die;
} PackagedUnit;

/* Returns NULL unless the package has the unit with the skeleton's id. The package and the
 * skeleton's Dwarf must outlive the result. */
PackagedUnit *debug_package_find(DebugPackage *package, Dwarf_Die *skeleton);
void packaged_unit_free(PackagedUnit *unit);

/* The sections of which each unit has its own part. */
typedef enum PackageSection {
    PACKAGE_INFO,
    PACKAGE_ABBREV,
    PACKAGE_STR_OFFSETS,
    PACKAGE_RNGLISTS,
    PACKAGE_SECTION_COUNT
} PackageSection;

/* Looks a unit up in the bytes of .debug_cu_index, and gives its parts as offsets. */
bool package_index_find(const uint8_t *index, size_t size_bytes, uint64_t unit_id,
                        AddressRange parts[PACKAGE_SECTION_COUNT]);

#include "symbols/dwarf/debug_package.h"

#include <dwarf.h>

#include "cfi/bytes.h"
#include "symbols/dwarf/debug_sections.h"

/* In the index of version 2, the number that version 5 gives to range lists is that of macros. */
#define RANGE_LISTS_VERSION 5

struct DebugPackage {
    Binary *file;
    Elf *elf;
    GPtrArray *buffers;
};

static const struct {
    const char *name;
    uint32_t column; /* DW_SECT_* */
} package_sections[PACKAGE_SECTION_COUNT] = {[PACKAGE_INFO] = {".debug_info.dwo", 1},
                                             [PACKAGE_ABBREV] = {".debug_abbrev.dwo", 3},
                                             [PACKAGE_STR_OFFSETS] = {".debug_str_offsets.dwo", 6},
                                             [PACKAGE_RNGLISTS] = {".debug_rnglists.dwo", 8}};

static uint64_t number_at(Bytes table, uint64_t place, unsigned size_bytes)
{
    bytes_take(&table, place * size_bytes);
    return bytes_take_fixed(&table, size_bytes);
}

/* The index is a hash table of ids, the row of each slot, and then rows of offsets and of sizes. */
bool package_index_find(const uint8_t *index, size_t size_bytes, uint64_t unit_id,
                        AddressRange parts[PACKAGE_SECTION_COUNT])
{
    Bytes rest = {index, size_bytes};
    uint16_t version = bytes_take_fixed(&rest, 4);
    uint64_t column_count = bytes_take_fixed(&rest, 4);
    uint64_t unit_count = bytes_take_fixed(&rest, 4);
    uint64_t slot_count = bytes_take_fixed(&rest, 4);
    Bytes ids = bytes_take(&rest, slot_count * 8);
    Bytes rows = bytes_take(&rest, slot_count * 4);
    Bytes columns = bytes_take(&rest, column_count * 4);
    if (!column_count || unit_count > rest.size_bytes / 8 / column_count)
        return false;
    Bytes offsets = bytes_take(&rest, unit_count * column_count * 4);

    uint64_t mask = slot_count - 1, slot = unit_id & mask;
    for (uint64_t tries = 0;
         tries < slot_count && number_at(rows, slot, 4) && number_at(ids, slot, 8) != unit_id;
         tries++)
        slot = (slot + ((unit_id >> 32 & mask) | 1)) & mask;
    uint64_t row = number_at(rows, slot, 4) - 1;
    if (row >= unit_count || number_at(ids, slot, 8) != unit_id)
        return false;

    memset(parts, 0, PACKAGE_SECTION_COUNT * sizeof *parts);
    for (uint64_t column = 0; column < column_count; column++) {
        for (int section = 0; section < PACKAGE_SECTION_COUNT; section++) {
            if (number_at(columns, column, 4) != package_sections[section].column ||
                (section == PACKAGE_RNGLISTS && version < RANGE_LISTS_VERSION))
                continue;
            uint64_t start = number_at(offsets, row * column_count + column, 4);
            parts[section] =
                (AddressRange){start, start + number_at(rest, row * column_count + column, 4)};
        }
    }
    return true;
}

DebugPackage *debug_package_open(const char *path, size_t *inflation_left_bytes)
{
    static const char *const needed[] = {"cu_index",        "info.dwo",     "abbrev.dwo", "str.dwo",
                                         "str_offsets.dwo", "rnglists.dwo", NULL};
    g_autoptr(Binary) file = binary_open_for_names(path);
    g_autoptr(Elf) elf = file ? elf_file_map(file->fd) : NULL;
    if (!elf || !elf_file_has_dwarf_section(elf, "cu_index"))
        return NULL;
    elf_file_keep_dwarf_sections(elf, needed);
    size_t inflated_bytes = debug_sections_inflated_bytes(elf);
    if (inflated_bytes > *inflation_left_bytes)
        return NULL;
    *inflation_left_bytes -= inflated_bytes;

    DebugPackage *package = g_new(DebugPackage, 1);
    *package = (DebugPackage){g_steal_pointer(&file), g_steal_pointer(&elf),
                              g_ptr_array_new_with_free_func(g_free)};
    debug_sections_inflate_zstd(package->elf, package->buffers);
    for (ElfSection section = {0}; elf_file_next_section(package->elf, &section);) {
        if (section.header.sh_flags & SHF_COMPRESSED)
            elf_compress(section.handle, 0, 0);
    }
    return package;
}

void debug_package_free(DebugPackage *package)
{
    elf_end(package->elf);
    g_ptr_array_unref(package->buffers);
    binary_free(package->file);
    g_free(package);
}

void debug_package_rest(DebugPackage *package)
{
    elf_file_release_pages(package->elf);
}

/* `name` starts with ".debug_", and is found as ".zdebug_" too, which libdw has inflated. */
static Bytes section_part(Elf *elf, const char *name, AddressRange part)
{
    g_autofree char *gnu_name = g_strconcat(".z", name + 1, NULL);
    ElfSection section;
    const Elf_Data *data =
        elf_file_find_section(elf, name, &section) || elf_file_find_section(elf, gnu_name, &section)
            ? elf_getdata(section.handle, NULL)
            : NULL;
    Bytes whole = data && data->d_buf ? (Bytes){data->d_buf, data->d_size} : (Bytes){0};
    bytes_take(&whole, part.start);
    return bytes_take(&whole, part.end - part.start);
}

static const char section_names[] = "\0.debug_info.dwo\0.debug_abbrev.dwo\0.debug_str_offsets.dwo"
                                    "\0.debug_rnglists.dwo\0.debug_str.dwo\0.debug_addr.dwo"
                                    "\0.debug_ranges.dwo";

/* The section borrows its bytes. */
static size_t add_section(Elf *elf, const char *name, GElf_Word type, Bytes bytes)
{
    Elf_Scn *section = bytes.size_bytes ? elf_newscn(elf) : NULL;
    Elf_Data *data = elf_newdata(section);
    if (!data)
        return 0;
    data->d_buf = (void *)bytes.start;
    data->d_size = bytes.size_bytes;
    const char *place = memmem(section_names, sizeof section_names, name, strlen(name) + 1);
    gelf_update_shdr(section, &(GElf_Shdr){.sh_name = place - section_names,
                                           .sh_type = type,
                                           .sh_size = bytes.size_bytes});
    return elf_ndxscn(section);
}

/* The rest of a section of the skeleton's file, from where either attribute says. */
static Bytes skeleton_part(Dwarf_Die *skeleton, const char *name, unsigned base, unsigned gnu_base)
{
    Dwarf_Attribute attribute;
    Dwarf_Word start = 0;
    if (dwarf_attr(skeleton, base, &attribute) || dwarf_attr(skeleton, gnu_base, &attribute))
        dwarf_formudata(&attribute, &start);
    return section_part(dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu)), name,
                        (AddressRange){start, UINT64_MAX});
}

/* An ELF handle that is never written, whose sections are those of one unit's .dwo file. */
static Elf *assemble(DebugPackage *package, Dwarf_Die *skeleton, const AddressRange *parts)
{
    GElf_Ehdr header;
    g_autoptr(Elf) elf = elf_begin(package->file->fd, ELF_C_WRITE, NULL);
    if (!gelf_getehdr(package->elf, &header) || !gelf_newehdr(elf, gelf_getclass(package->elf)))
        return NULL;
    header.e_shnum = header.e_phnum = 0;
    header.e_shstrndx = add_section(elf, "", SHT_STRTAB,
                                    (Bytes){(const uint8_t *)section_names, sizeof section_names});
    for (int section = 0; section < PACKAGE_SECTION_COUNT; section++) {
        const char *name = package_sections[section].name;
        add_section(elf, name, SHT_PROGBITS, section_part(package->elf, name, parts[section]));
    }
    add_section(elf, ".debug_str.dwo", SHT_PROGBITS,
                section_part(package->elf, ".debug_str.dwo", (AddressRange){0, UINT64_MAX}));
    add_section(elf, ".debug_addr.dwo", SHT_PROGBITS,
                skeleton_part(skeleton, ".debug_addr", DW_AT_addr_base, DW_AT_GNU_addr_base));
    add_section(
        elf, ".debug_ranges.dwo", SHT_PROGBITS,
        skeleton_part(skeleton, ".debug_ranges", DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base));
    return gelf_update_ehdr(elf, &header) ? g_steal_pointer(&elf) : NULL;
}

PackagedUnit *debug_package_find(DebugPackage *package, Dwarf_Die *skeleton)
{
    uint64_t id = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    Bytes index = section_part(package->elf, ".debug_cu_index", (AddressRange){0, UINT64_MAX});
    AddressRange parts[PACKAGE_SECTION_COUNT];
    if (!package_index_find(index.start, index.size_bytes, id, parts))
        return NULL;
    PackagedUnit *unit = g_new0(PackagedUnit, 1);
    unit->elf = assemble(package, skeleton, parts);
    unit->dwarf = unit->elf ? dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CU *first;
    if (dwarf_get_units(unit->dwarf, NULL, &first, NULL, NULL, &unit->die, NULL) != 0)
        g_clear_pointer(&unit, packaged_unit_free);
    return unit;
}

void packaged_unit_free(PackagedUnit *unit)
{
    dwarf_end(unit->dwarf);
    elf_end(unit->elf);
    g_free(unit);
}

#include "symbols/pdb/pdb.h"

#include <sys/stat.h>
#include <unistd.h>

#include "symbols/binary/elf_file.h"
#include "symbols/binary/ranges.h"
#include "symbols/pdb/pdb_module.h"
#include "symbols/pe/pe_image.h"

#define INFO_STREAM 1
#define DBI_STREAM 3
#define NO_STREAM 0xffff
#define INFO_HEADER_BYTES 28
#define MODULE_HEADER_BYTES 64
#define CONTRIBUTIONS_WITH_COFF_SECTIONS (0xeffe0000 + 20140516)
#define CONTRIBUTION_IS_CODE 0x20000020
#define S_PUB32 0x110e
#define PUBLIC_IS_CODE 3
#define PUBLIC_HEADER_BYTES 14
#define CACHE_LIMIT_BYTES (32 << 20)

/* Places in the list of optional streams. */
#define ADDRESS_MAP_SLOT 4
#define SECTION_HEADERS_SLOT 5

typedef struct DbiHeader {
    uint32_t signature;
    uint32_t version;
    uint32_t age;
    uint16_t unused_streams[4];
    uint16_t symbols_stream;
    uint16_t unused_build;
    uint32_t modules_bytes;
    uint32_t contributions_bytes;
    uint32_t section_map_bytes;
    uint32_t sources_bytes;
    uint32_t type_servers_bytes;
    uint32_t unused_type_server;
    uint32_t optional_bytes;
    uint32_t edit_bytes;
    uint32_t unused[2];
} DbiHeader;

typedef struct ModuleSlot {
    PdbModulePlace place;
    PdbModule *module; /* or NULL */
    bool is_damaged;
} ModuleSlot;

typedef struct Contribution {
    AddressRange range;
    uint32_t module;
} Contribution;

typedef struct PublicSymbol {
    AddressRange range; /* has no end */
    uint32_t name_offset;
} PublicSymbol;

struct Pdb {
    int fd;
    struct stat status;
    char *path;
    char *build_id;
    DbiHeader dbi;
    PdbTables tables;
    GArray *modules; /* of ModuleSlot */
    GArray *contributions;
    GArray *publics; /* NULL until one is needed */
    size_t cached_bytes;
    bool has_lines;
    bool is_damaged;
};

/* The image has the age of the DBI stream. Tools that add to a PDB raise only the other. */
Pdb *pdb_open(const char *path)
{
    g_autoptr(Pdb) pdb = g_new0(Pdb, 1);
    pdb->path = g_strdup(path);
    pdb->modules = g_array_new(FALSE, FALSE, sizeof(ModuleSlot));
    pdb->contributions = g_array_new(FALSE, FALSE, sizeof(Contribution));
    pdb->tables.section_addresses = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    pdb->fd = regular_file_open(path);
    uint8_t info[INFO_HEADER_BYTES];
    if (pdb->fd < 0 || fstat(pdb->fd, &pdb->status) != 0 || !(pdb->tables.msf = msf_new(pdb->fd)) ||
        !msf_read(pdb->tables.msf, INFO_STREAM, 0, info, sizeof info) ||
        !msf_read(pdb->tables.msf, DBI_STREAM, 0, &pdb->dbi, sizeof pdb->dbi))
        return NULL;
    pdb->build_id = pe_build_id(info + 12, pdb->dbi.age ? pdb->dbi.age : little_32(info + 8));
    return g_steal_pointer(&pdb);
}

static void drop_modules(Pdb *pdb)
{
    FOR_EACH (ModuleSlot, slot, pdb->modules)
        g_clear_pointer(&slot->module, pdb_module_free);
    pdb->cached_bytes = 0;
}

void pdb_free(Pdb *pdb)
{
    drop_modules(pdb);
    g_array_unref(pdb->modules);
    g_array_unref(pdb->contributions);
    g_array_unref(pdb->tables.section_addresses);
    g_clear_pointer(&pdb->publics, g_array_unref);
    g_clear_pointer(&pdb->tables.types, pdb_types_free);
    g_clear_pointer(&pdb->tables.msf, msf_free);
    if (pdb->fd >= 0)
        close(pdb->fd);
    g_free(pdb->path);
    g_free(pdb->build_id);
    g_free(pdb);
}

const char *pdb_path(const Pdb *pdb)
{
    return pdb->path;
}

const char *pdb_build_id(const Pdb *pdb)
{
    return pdb->build_id;
}

bool pdb_has_lines(const Pdb *pdb)
{
    return pdb->has_lines;
}

bool pdb_is_damaged(const Pdb *pdb)
{
    return pdb->is_damaged;
}

/* The info stream has some text, and then a hash table from offsets in that to streams. */
static uint32_t find_named_stream(Msf *msf, const char *wanted)
{
    uint32_t size_bytes = msf_stream_bytes(msf, INFO_STREAM);
    g_autofree uint8_t *bytes = msf_read_new(msf, INFO_STREAM, 0, size_bytes);
    Bytes rest = {bytes, bytes ? size_bytes : 0};
    bytes_take(&rest, INFO_HEADER_BYTES);
    Bytes names = bytes_take(&rest, bytes_take_fixed(&rest, 4));
    uint32_t count = bytes_take_fixed(&rest, 4);
    bytes_take(&rest, 4);
    for (int bit_set = 0; bit_set < 2; bit_set++)
        bytes_take(&rest, bytes_take_fixed(&rest, 4) * sizeof(uint32_t));
    for (; count && rest.size_bytes; count--) {
        Bytes name = names;
        bytes_take(&name, bytes_take_fixed(&rest, 4));
        uint32_t stream = bytes_take_fixed(&rest, 4);
        if (g_strcmp0(bytes_take_text(&name), wanted) == 0)
            return stream;
    }
    return UINT32_MAX;
}

/* An address map means that a tool moved the code after the link. Such a PDB is not used. */
static bool read_sections(Pdb *pdb)
{
    const DbiHeader *dbi = &pdb->dbi;
    uint64_t offset = sizeof *dbi + (uint64_t)dbi->modules_bytes + dbi->contributions_bytes +
                      dbi->section_map_bytes + dbi->sources_bytes + dbi->type_servers_bytes +
                      dbi->edit_bytes;
    uint16_t streams[SECTION_HEADERS_SLOT + 1];
    if (dbi->optional_bytes < sizeof streams ||
        !msf_read(pdb->tables.msf, DBI_STREAM, offset, streams, sizeof streams) ||
        streams[ADDRESS_MAP_SLOT] != NO_STREAM)
        return false;
    uint8_t header[PE_SECTION_HEADER_BYTES];
    for (uint64_t at = 0;
         msf_read(pdb->tables.msf, streams[SECTION_HEADERS_SLOT], at, header, sizeof header);
         at += sizeof header) {
        uint32_t address = little_32(header + 12);
        g_array_append_val(pdb->tables.section_addresses, address);
    }
    return pdb->tables.section_addresses->len > 0;
}

static bool read_modules(Pdb *pdb)
{
    g_autofree uint8_t *bytes =
        msf_read_new(pdb->tables.msf, DBI_STREAM, sizeof pdb->dbi, pdb->dbi.modules_bytes);
    if (!bytes)
        return false;
    for (Bytes rest = {bytes, pdb->dbi.modules_bytes}; rest.size_bytes;) {
        const uint8_t *header = bytes_take(&rest, MODULE_HEADER_BYTES).start;
        for (int name = 0; name < 2; name++) {
            if (!bytes_take_text(&rest))
                return false;
        }
        bytes_take(&rest, (size_t)(bytes - rest.start) % 4);
        ModuleSlot slot = {.place = {little_16(header + 34), little_32(header + 36),
                                     little_32(header + 40), little_32(header + 44)}};
        pdb->has_lines |= slot.place.stream != NO_STREAM && slot.place.line_bytes;
        g_array_append_val(pdb->modules, slot);
    }
    return true;
}

static bool read_contributions(Pdb *pdb)
{
    uint64_t offset = sizeof pdb->dbi + (uint64_t)pdb->dbi.modules_bytes;
    uint64_t end = offset + pdb->dbi.contributions_bytes;
    uint8_t entry[32];
    if (!msf_read(pdb->tables.msf, DBI_STREAM, offset, entry, sizeof(uint32_t)))
        return false;
    size_t size_bytes = little_32(entry) == CONTRIBUTIONS_WITH_COFF_SECTIONS ? 32 : 28;
    for (offset += sizeof(uint32_t); offset + size_bytes <= end; offset += size_bytes) {
        if (!msf_read(pdb->tables.msf, DBI_STREAM, offset, entry, size_bytes))
            return false;
        uint64_t start = pdb_address(&pdb->tables, little_16(entry), little_32(entry + 4));
        Contribution item = {{start, start + little_32(entry + 8)}, little_16(entry + 16)};
        if (start && start < item.range.end && little_32(entry + 12) & CONTRIBUTION_IS_CODE &&
            item.module < pdb->modules->len)
            g_array_append_val(pdb->contributions, item);
    }
    ranges_sort(pdb->contributions);
    return true;
}

bool pdb_load(Pdb *pdb)
{
    pdb->tables.types = pdb_types_new(pdb->tables.msf);
    pdb->tables.names_stream = find_named_stream(pdb->tables.msf, "/names");
    return read_sections(pdb) && read_modules(pdb) && read_contributions(pdb);
}

/* A linker may write the next build into the same file. */
static bool is_intact(Pdb *pdb)
{
    struct stat now;
    bool is_same = fstat(pdb->fd, &now) == 0 && now.st_size == pdb->status.st_size &&
                   memcmp(&now.st_mtim, &pdb->status.st_mtim, sizeof now.st_mtim) == 0;
    pdb->is_damaged |= !is_same;
    return is_same;
}

static PdbModule *module_at(Pdb *pdb, uint64_t address)
{
    const Contribution *contribution = ranges_find(pdb->contributions, address);
    if (!contribution)
        return NULL;
    ModuleSlot *slot = &g_array_index(pdb->modules, ModuleSlot, contribution->module);
    if (slot->module || slot->is_damaged || slot->place.stream == NO_STREAM ||
        !slot->place.symbol_bytes)
        return slot->module;
    if (pdb->cached_bytes > CACHE_LIMIT_BYTES)
        drop_modules(pdb);
    pdb->cached_bytes += msf_stream_bytes(pdb->tables.msf, slot->place.stream);
    slot->module = pdb_module_new(&pdb->tables, &slot->place);
    slot->is_damaged = !slot->module;
    pdb->is_damaged |= slot->is_damaged;
    return slot->module;
}

bool pdb_describe(Pdb *pdb, uint64_t address, CodeLocations *places)
{
    guint earlier_count = places->items->len;
    PdbModule *module = module_at(pdb, address);
    if (module && pdb_module_describe(module, address, places) && is_intact(pdb))
        return true;
    g_array_set_size(places->items, earlier_count);
    return false;
}

static void read_publics(Pdb *pdb)
{
    pdb->publics = g_array_new(FALSE, FALSE, sizeof(PublicSymbol));
    uint8_t record[PUBLIC_HEADER_BYTES];
    for (uint64_t offset = 0;
         msf_read(pdb->tables.msf, pdb->dbi.symbols_stream, offset, record, sizeof record);
         offset += 2 + little_16(record)) {
        if (little_16(record + 2) != S_PUB32 || !(little_32(record + 4) & PUBLIC_IS_CODE))
            continue;
        PublicSymbol symbol = {
            {pdb_address(&pdb->tables, little_16(record + 12), little_32(record + 8)), UINT64_MAX},
            offset + sizeof record};
        if (symbol.range.start)
            g_array_append_val(pdb->publics, symbol);
    }
    ranges_sort(pdb->publics);
}

char *pdb_find_public(Pdb *pdb, uint64_t address, uint64_t *start)
{
    if (!pdb->publics)
        read_publics(pdb);
    const PublicSymbol *symbol = ranges_find(pdb->publics, address);
    if (!symbol)
        return NULL;
    *start = symbol->range.start;
    g_autofree char *name =
        msf_read_text(pdb->tables.msf, pdb->dbi.symbols_stream, symbol->name_offset);
    return is_intact(pdb) ? g_steal_pointer(&name) : NULL;
}

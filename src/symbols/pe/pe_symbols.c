#include "symbols/pe/pe_symbols.h"

#include <sys/mman.h>
#include <unistd.h>

#include "symbols/binary/elf_file.h"

#define CLASS_EXTERNAL 2
#define CLASS_STATIC 3
#define CLASS_FILE 103
#define EXPORT_HEADER_BYTES 40
#define EXPORT_LIMIT 65536
#define NAME_LIMIT_BYTES 1024
#define DWARF_SECTION_LIMIT 24

static void add_symbol(const PeImage *image, SymbolTable *table, GStringChunk *text,
                       const char *name, uint32_t address, uint32_t unit)
{
    const PeSection *section = pe_image_section_at(image, address);
    if (!section || !section->is_code || !*name || !g_utf8_validate(name, -1, NULL))
        return;
    Symbol symbol = {{image->preferred_base + address,
                      image->preferred_base + section->address + section->size_bytes},
                     g_string_chunk_insert(text, name),
                     .unit = unit};
    symbol_table_add(table, &symbol);
}

/* The symbols and their strings end the file, or nearly. */
bool pe_add_coff_symbols(const PeImage *image, SymbolTable *table, GStringChunk *text)
{
    uint64_t records_bytes = (uint64_t)image->symbol_count * COFF_SYMBOL_BYTES;
    if (!records_bytes || image->symbols_offset + records_bytes > image->file_bytes)
        return false;
    size_t size_bytes = MIN(image->file_bytes - image->symbols_offset, PE_TABLE_LIMIT_BYTES);
    g_autofree uint8_t *bytes = g_malloc0(size_bytes + 1);
    if (records_bytes > size_bytes ||
        pread(image->fd, bytes, size_bytes, image->symbols_offset) != (ssize_t)size_bytes)
        return false;

    uint32_t unit = 1;
    for (uint64_t at = 0; at < records_bytes;
         at += COFF_SYMBOL_BYTES * (1 + (size_t)bytes[at + 17])) {
        const uint8_t *record = bytes + at;
        unsigned section = little_16(record + 12) - 1U;
        uint8_t storage = record[16];
        unit += storage == CLASS_FILE;
        char short_name[9] = {0};
        const char *name =
            little_32(record)
                ? memcpy(short_name, record, 8)
                : (char *)bytes + MIN(records_bytes + little_32(record + 4), size_bytes);
        /* Sections have symbols too, such as ".text$mn". */
        if (section >= image->sections->len || name[0] == '.' ||
            (storage != CLASS_EXTERNAL && storage != CLASS_STATIC))
            continue;
        add_symbol(image, table, text, name + (image->is_32_bit && name[0] == '_'),
                   g_array_index(image->sections, PeSection, section).address +
                       little_32(record + 8),
                   storage == CLASS_STATIC ? unit : 0);
    }
    return true;
}

void pe_add_exports(const PeImage *image, SymbolTable *table, GStringChunk *text)
{
    uint8_t header[EXPORT_HEADER_BYTES];
    if (!image->exports.size_bytes ||
        !pe_image_read(image, image->exports.address, header, sizeof header))
        return;
    for (uint32_t i = 0; i < MIN(little_32(header + 24), EXPORT_LIMIT); i++) {
        uint16_t ordinal;
        uint32_t address, name_address;
        char name[NAME_LIMIT_BYTES];
        if (!pe_image_read(image, little_32(header + 32) + i * 4, &name_address, 4) ||
            !pe_image_read(image, little_32(header + 36) + i * 2, &ordinal, 2) ||
            !pe_image_read(image, little_32(header + 28) + ordinal * 4, &address, 4) ||
            !pe_image_read(image, name_address, name, sizeof name))
            return;
        /* An address within the directory is that of text, which forwards to another DLL. */
        if (memchr(name, 0, sizeof name) &&
            address - image->exports.address >= image->exports.size_bytes)
            add_symbol(image, table, text, name, address, 0);
    }
}

typedef struct ViewHeader {
    Elf64_Ehdr file;
    Elf64_Shdr sections[2 + DWARF_SECTION_LIMIT];
    char names[1 + DWARF_SECTION_LIMIT][sizeof((PeSection *)NULL)->name];
} ViewHeader;
G_STATIC_ASSERT(sizeof(ViewHeader) <= PAGE_BYTES);

static void describe_sections(const PeImage *image, ViewHeader *header)
{
    *header = (ViewHeader){.file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                                                ELFDATA2LSB, EV_CURRENT},
                                    .e_type = ET_EXEC,
                                    .e_machine = NATIVE_ELF_MACHINE,
                                    .e_version = EV_CURRENT,
                                    .e_shoff = offsetof(ViewHeader, sections),
                                    .e_ehsize = sizeof header->file,
                                    .e_shentsize = sizeof(Elf64_Shdr),
                                    .e_shnum = 2,
                                    .e_shstrndx = 1},
                           .sections[1] = {.sh_type = SHT_STRTAB,
                                           .sh_offset = offsetof(ViewHeader, names),
                                           .sh_size = sizeof header->names}};
    FOR_EACH (const PeSection, section, image->sections) {
        size_t index = header->file.e_shnum;
        if (!g_str_has_prefix(section->name, ".debug_") || index == G_N_ELEMENTS(header->sections))
            continue;
        memcpy(header->names[index - 1], section->name, sizeof section->name);
        header->sections[header->file.e_shnum++] =
            (Elf64_Shdr){.sh_name = (index - 1) * sizeof section->name,
                         .sh_type = SHT_PROGBITS,
                         .sh_offset = (uint64_t)PAGE_BYTES + section->file_offset,
                         .sh_size = section->file_bytes,
                         .sh_addralign = 1};
    }
}

/* The header's page is shared memory, so that it survives elf_file_release_pages. */
Elf *dwarf_view_open(DwarfView *view, const PeImage *image)
{
    size_t size_bytes = PAGE_BYTES + image->file_bytes;
    char *bytes = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    *view = (DwarfView){bytes, size_bytes};
    if (mmap(bytes + PAGE_BYTES, image->file_bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED, image->fd,
             0) == MAP_FAILED)
        return NULL;
    describe_sections(image, (ViewHeader *)bytes);
    return elf_file_from_mapping(bytes, size_bytes);
}

void dwarf_view_close(DwarfView *view)
{
    if (view->bytes)
        munmap(view->bytes, view->size_bytes);
    *view = (DwarfView){0};
}

#include "symbols/pe/pe_image.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/each.h"

#define DOS_HEADER_BYTES 64
#define COFF_HEADER_BYTES 24 /* with the signature */
#define OPTIONAL_HEADER_BYTES 240
#define SECTION_LIMIT 1024
#define SECTION_EXECUTES 0x20000000

#define EXPORT_DIRECTORY 0
#define EXCEPTION_DIRECTORY 3
#define DEBUG_DIRECTORY 6

#define DEBUG_ENTRY_BYTES 28
#define DEBUG_ENTRY_LIMIT 32
#define DEBUG_TYPE_CODEVIEW 2
#define CODEVIEW_HEADER_BYTES 24
#define PDB_PATH_LIMIT_BYTES 1024

static bool read_file(const PeImage *image, uint64_t offset, void *into, size_t size_bytes)
{
    return pread(image->fd, into, size_bytes, (off_t)offset) == (ssize_t)size_bytes;
}

/* A name of more than eight bytes is "/" and an offset in the strings that follow the symbols. */
static void read_section_name(const PeImage *image, const uint8_t *header, PeSection *section)
{
    memcpy(section->name, header, 8);
    if (section->name[0] != '/' || !image->symbols_offset)
        return;
    uint64_t offset = image->symbols_offset + (uint64_t)image->symbol_count * COFF_SYMBOL_BYTES +
                      g_ascii_strtoull(section->name + 1, NULL, 10);
    if (pread(image->fd, section->name, sizeof section->name - 1, (off_t)offset) <= 0)
        section->name[0] = '\0';
}

static bool read_sections(PeImage *image, uint64_t offset, unsigned count)
{
    for (unsigned i = 0; i < count; i++, offset += PE_SECTION_HEADER_BYTES) {
        uint8_t header[PE_SECTION_HEADER_BYTES];
        if (!read_file(image, offset, header, sizeof header))
            return false;
        uint32_t raw_bytes = little_32(header + 16);
        PeSection section = {.size_bytes =
                                 little_32(header + 8) ? little_32(header + 8) : raw_bytes,
                             .address = little_32(header + 12),
                             .file_offset = little_32(header + 20),
                             .is_code = little_32(header + 36) & SECTION_EXECUTES};
        if (section.file_offset < image->file_bytes)
            section.file_bytes =
                MIN(MIN(raw_bytes, section.size_bytes), image->file_bytes - section.file_offset);
        read_section_name(image, header, &section);
        g_array_append_val(image->sections, section);
    }
    return true;
}

char *pe_build_id(const uint8_t *guid, uint32_t age)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%08x%04x%04x", little_32(guid), little_16(guid + 4),
                    little_16(guid + 6));
    for (int i = 8; i < 16; i++)
        g_string_append_printf(text, "%02x", guid[i]);
    g_string_append_printf(text, "%x", age);
    return g_string_free(text, FALSE);
}

static void read_codeview(PeImage *image, PeDirectory debug)
{
    for (uint32_t i = 0; i < MIN(debug.size_bytes / DEBUG_ENTRY_BYTES, DEBUG_ENTRY_LIMIT); i++) {
        uint8_t entry[DEBUG_ENTRY_BYTES];
        uint8_t record[CODEVIEW_HEADER_BYTES + PDB_PATH_LIMIT_BYTES + 1] = {0};
        if (!pe_image_read(image, debug.address + i * DEBUG_ENTRY_BYTES, entry, sizeof entry) ||
            little_32(entry + 12) != DEBUG_TYPE_CODEVIEW ||
            !read_file(image, little_32(entry + 24), record,
                       MIN(little_32(entry + 16), sizeof record - 1)) ||
            memcmp(record, "RSDS", 4) != 0)
            continue;
        image->build_id = pe_build_id(record + 4, little_32(record + 20));
        if (record[CODEVIEW_HEADER_BYTES])
            image->pdb_path = g_utf8_make_valid((char *)record + CODEVIEW_HEADER_BYTES, -1);
        return;
    }
    image->build_id = g_strdup("");
}

/* The count of directories comes just before them. */
static PeDirectory directory_at(const uint8_t *directories, size_t index)
{
    if (index >= little_32(directories - 4))
        return (PeDirectory){0};
    return (PeDirectory){little_32(directories + index * 8),
                         little_32(directories + index * 8 + 4)};
}

PeImage *pe_image_new(int fd)
{
    g_autoptr(PeImage) image = g_new0(PeImage, 1);
    image->fd = fd;
    image->sections = g_array_new(FALSE, FALSE, sizeof(PeSection));
    struct stat status;
    uint8_t dos[DOS_HEADER_BYTES];
    uint8_t coff[COFF_HEADER_BYTES + OPTIONAL_HEADER_BYTES];
    if (fstat(fd, &status) != 0 || !read_file(image, 0, dos, sizeof dos) ||
        memcmp(dos, "MZ", 2) != 0 || !read_file(image, little_32(dos + 60), coff, sizeof coff) ||
        memcmp(coff, "PE\0", 4) != 0)
        return NULL;
    image->is_32_bit = windows_machine_is_32_bit(little_16(coff + 4));
    if (!image->is_32_bit && !windows_machine_is_native(little_16(coff + 4)))
        return NULL;

    const uint8_t *optional = coff + COFF_HEADER_BYTES;
    const uint8_t *directories = optional + (image->is_32_bit ? 96 : 112);
    image->file_bytes = status.st_size;
    image->symbols_offset = little_32(coff + 12);
    image->symbol_count = image->symbols_offset ? little_32(coff + 16) : 0;
    image->preferred_base = little_32(optional + 28);
    if (!image->is_32_bit)
        image->preferred_base = image->preferred_base << 32 | little_32(optional + 24);
    image->size_bytes = little_32(optional + 56);
    image->exports = directory_at(directories, EXPORT_DIRECTORY);
    image->exceptions = directory_at(directories, EXCEPTION_DIRECTORY);
    uint64_t sections_offset =
        (uint64_t)little_32(dos + 60) + COFF_HEADER_BYTES + little_16(coff + 20);
    if (little_16(coff + 6) > SECTION_LIMIT ||
        !read_sections(image, sections_offset, little_16(coff + 6)))
        return NULL;
    read_codeview(image, directory_at(directories, DEBUG_DIRECTORY));
    return g_steal_pointer(&image);
}

void pe_image_free(PeImage *image)
{
    if (!image)
        return;
    g_array_unref(image->sections);
    g_free(image->build_id);
    g_free(image->pdb_path);
    g_free(image);
}

const PeSection *pe_image_section_at(const PeImage *image, uint32_t address)
{
    FOR_EACH (const PeSection, section, image->sections) {
        if (address - section->address < section->size_bytes)
            return section;
    }
    return NULL;
}

const PeSection *pe_image_section_named(const PeImage *image, const char *name)
{
    FOR_EACH (const PeSection, section, image->sections) {
        if (section->file_bytes && g_str_equal(section->name, name))
            return section;
    }
    return NULL;
}

bool pe_image_address_of(const PeImage *image, uint64_t file_offset, uint32_t *address)
{
    *address = 0;
    FOR_EACH (const PeSection, section, image->sections) {
        if (file_offset - section->file_offset < section->file_bytes) {
            *address = section->address + (file_offset - section->file_offset);
            return true;
        }
    }
    return file_offset == 0;
}

bool pe_image_read(const void *image, uint32_t address, void *into, size_t size_bytes)
{
    memset(into, 0, size_bytes);
    const PeSection *section = pe_image_section_at(image, address);
    uint32_t offset = section ? address - section->address : 0;
    return section && offset < section->file_bytes &&
           read_file(image, (uint64_t)section->file_offset + offset, into,
                     MIN(size_bytes, section->file_bytes - offset));
}

WindowsImage pe_image_read_functions(const PeImage *image)
{
    size_t size_bytes =
        MIN(image->exceptions.size_bytes, MIN(image->file_bytes, PE_TABLE_LIMIT_BYTES));
    size_t count = size_bytes / sizeof(RuntimeFunction);
    RuntimeFunction *functions = g_new(RuntimeFunction, count + 1);
    if (!pe_image_read(image, image->exceptions.address, functions, count * sizeof *functions))
        count = 0;
    return (WindowsImage){pe_image_read, image, functions, count};
}

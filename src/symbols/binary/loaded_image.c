#include "symbols/binary/loaded_image.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cfi/bytes.h"
#include "os/maps.h"
#include "symbols/binary/elf_file.h"

#define IMAGE_LIMIT_BYTES (256 << 20)
#define SEGMENT_LIMIT 64

/* A loaded image has no section headers, so the copy gets these. */
enum {
    SECTION_NAMES = 1,
    SECTION_TEXT,
    SECTION_SYMBOLS,
    SECTION_STRINGS,
    SECTION_FRAMES,
    SECTION_NOTES,
    SECTION_COUNT
};

static const char section_names[] = "\0.text\0.dynsym\0.dynstr\0.eh_frame\0.note";

/* The title's memory is not trusted: every address is checked against the copy. */
typedef struct Image {
    pid_t pid;
    uint64_t bias;
    Elf64_Ehdr header;
    Elf64_Phdr segments[SEGMENT_LIMIT];
    Elf64_Shdr sections[SECTION_COUNT];
    GByteArray *file;
} Image;

static bool read_memory(pid_t pid, uint64_t address, void *bytes, size_t size_bytes)
{
    return process_vm_readv(pid, &(struct iovec){bytes, size_bytes}, 1,
                            &(struct iovec){(void *)address, size_bytes}, 1,
                            0) == (ssize_t)size_bytes;
}

static Binary *open_bytes(const void *bytes, size_t size_bytes, const char *path)
{
    int fd = memfd_create("image", MFD_CLOEXEC);
    if (fd < 0)
        return NULL;
    if (write(fd, bytes, size_bytes) == (ssize_t)size_bytes)
        return binary_new(fd, path, true);
    close(fd);
    return NULL;
}

Binary *loaded_image_copy_vdso(pid_t pid, const MappedFile *file)
{
    size_t size_bytes = MIN(file->range.end - file->range.start, IMAGE_LIMIT_BYTES);
    g_autofree uint8_t *bytes = g_malloc(size_bytes);
    return read_memory(pid, file->range.start, bytes, size_bytes)
               ? open_bytes(bytes, size_bytes, VDSO_PATH)
               : NULL;
}

/* The start of the file is mapped at or below its code. */
static uint64_t find_header(pid_t pid, const MappedFile *file, const char *path)
{
    g_autoptr(GArray) regions = maps_read(pid);
    uint64_t address = 0;
    FOR_EACH (const Region, region, regions) {
        if (!region->file_offset && region->range.start <= file->range.start &&
            g_str_has_prefix(region->path, path))
            address = region->range.start;
    }
    return address;
}

static const Elf64_Phdr *find_segment(const Image *image, uint32_t type, uint32_t flags)
{
    for (const Elf64_Phdr *segment = image->segments;
         segment < image->segments + image->header.e_phnum; segment++) {
        if (segment->p_type == type && (segment->p_flags & flags) == flags)
            return segment;
    }
    return NULL;
}

static bool copy_segments(Image *image, uint64_t header_address)
{
    Elf64_Ehdr *header = &image->header;
    if (!read_memory(image->pid, header_address, header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_phnum > SEGMENT_LIMIT ||
        !read_memory(image->pid, header_address + header->e_phoff, image->segments,
                     header->e_phnum * sizeof *image->segments) ||
        !find_segment(image, PT_LOAD, PF_X))
        return false;
    image->bias = header_address - find_segment(image, PT_LOAD, 0)->p_vaddr;
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + header->e_phnum;
         segment++) {
        /* Of the title's variables, nothing is needed but the dynamic section. */
        if (segment->p_type != PT_DYNAMIC &&
            (segment->p_type != PT_LOAD || segment->p_flags & PF_W))
            continue;
        if (segment->p_offset > IMAGE_LIMIT_BYTES ||
            segment->p_filesz > IMAGE_LIMIT_BYTES - segment->p_offset)
            return false;
        guint earlier_bytes = image->file->len;
        g_byte_array_set_size(image->file,
                              MAX(earlier_bytes, segment->p_offset + segment->p_filesz));
        memset(image->file->data + earlier_bytes, 0, image->file->len - earlier_bytes);
        if (!read_memory(image->pid, image->bias + segment->p_vaddr,
                         image->file->data + segment->p_offset, segment->p_filesz))
            return false;
    }
    return image->file->len >= sizeof *header;
}

/* A section from a link-time address to the end of its segment; an empty one if none was copied. */
static Elf64_Shdr section_at(const Image *image, uint64_t address, const char *name, uint32_t type)
{
    Elf64_Shdr section = {
        .sh_name = (const char *)memmem(section_names, sizeof section_names, name, strlen(name)) -
                   section_names,
        .sh_type = type,
        .sh_flags = SHF_ALLOC,
        .sh_addr = address};
    for (const Elf64_Phdr *segment = image->segments;
         segment < image->segments + image->header.e_phnum; segment++) {
        uint64_t offset = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
            offset < segment->p_filesz) {
            section.sh_offset = segment->p_offset + offset;
            section.sh_size = segment->p_filesz - offset;
        }
    }
    return section;
}

/* Nothing says how many symbols there are, but one of the other tables follows them. */
static void add_symbols(Image *image, const Elf64_Phdr *dynamic)
{
    uint64_t symbols = 0, strings = 0, strings_bytes = 0;
    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (Bytes entries = {image->file->data + dynamic->p_offset, dynamic->p_filesz};
         entries.size_bytes;) {
        uint64_t tag = bytes_take_fixed(&entries, 8), value = bytes_take_fixed(&entries, 8);
        /* glibc's loader adds the bias to some of the addresses. */
        uint64_t address = value >= image->bias ? value - image->bias : value;
        symbols = tag == DT_SYMTAB ? address : symbols;
        strings = tag == DT_STRTAB ? address : strings;
        strings_bytes = tag == DT_STRSZ ? value : strings_bytes;
        if (tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_VERSYM)
            g_array_append_val(tables, address);
    }
    Elf64_Shdr *section = &image->sections[SECTION_STRINGS];
    *section = section_at(image, strings, ".dynstr", SHT_STRTAB);
    section->sh_size = MIN(section->sh_size, strings_bytes);
    section = &image->sections[SECTION_SYMBOLS];
    *section = section_at(image, symbols, ".dynsym", SHT_DYNSYM);
    FOR_EACH (const uint64_t, address, tables)
        section->sh_size = MIN(section->sh_size, *address - symbols);
    section->sh_size -= section->sh_size % sizeof(Elf64_Sym);
    section->sh_link = SECTION_STRINGS;
    for (uint64_t offset = 0; offset < section->sh_size; offset += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        uint8_t *place = image->file->data + section->sh_offset + offset;
        memcpy(&symbol, place, sizeof symbol);
        bool is_code = symbol.st_shndx && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
        symbol.st_shndx = is_code ? SECTION_TEXT : SHN_UNDEF;
        memcpy(place, &symbol, sizeof symbol);
    }
}

/* .eh_frame_hdr has four bytes of encodings, and then the distance to .eh_frame. */
static void add_frames(Image *image, const Elf64_Phdr *index)
{
    Elf64_Shdr header = section_at(image, index->p_vaddr, ".eh_frame", SHT_PROGBITS);
    Bytes bytes = {image->file->data + header.sh_offset, header.sh_size};
    bytes_take(&bytes, 4);
    uint64_t address = index->p_vaddr + 4 + extend_sign(bytes_take_fixed(&bytes, 4), 32);
    image->sections[SECTION_FRAMES] = section_at(image, address, ".eh_frame", SHT_PROGBITS);
}

/* The build id is among the notes that are aligned to four bytes. */
static void add_notes(Image *image)
{
    for (const Elf64_Phdr *segment = image->segments;
         segment < image->segments + image->header.e_phnum; segment++) {
        if (segment->p_type != PT_NOTE || segment->p_align != 4)
            continue;
        Elf64_Shdr *section = &image->sections[SECTION_NOTES];
        *section = section_at(image, segment->p_vaddr, ".note", SHT_NOTE);
        section->sh_size = MIN(section->sh_size, segment->p_filesz);
    }
}

static void add_sections(Image *image)
{
    const Elf64_Phdr *dynamic = find_segment(image, PT_DYNAMIC, 0);
    const Elf64_Phdr *index = find_segment(image, PT_GNU_EH_FRAME, 0);
    image->sections[SECTION_TEXT] =
        section_at(image, find_segment(image, PT_LOAD, PF_X)->p_vaddr, ".text", SHT_PROGBITS);
    image->sections[SECTION_TEXT].sh_flags |= SHF_EXECINSTR;
    add_notes(image);
    if (dynamic)
        add_symbols(image, dynamic);
    if (index)
        add_frames(image, index);
    image->sections[SECTION_NAMES] = (Elf64_Shdr){
        .sh_type = SHT_STRTAB, .sh_offset = image->file->len, .sh_size = sizeof section_names};
    g_byte_array_append(image->file, (const uint8_t *)section_names, sizeof section_names);
    image->header.e_shoff = image->file->len;
    image->header.e_shentsize = sizeof(Elf64_Shdr);
    image->header.e_shnum = SECTION_COUNT;
    image->header.e_shstrndx = SECTION_NAMES;
    g_byte_array_append(image->file, (const uint8_t *)image->sections, sizeof image->sections);
    memcpy(image->file->data, &image->header, sizeof image->header);
}

Binary *loaded_image_copy_at(pid_t pid, uint64_t header_address, const char *path)
{
    g_autoptr(GByteArray) file = g_byte_array_sized_new(PAGE_BYTES);
    Image image = {.pid = pid, .file = file};
    if (!copy_segments(&image, header_address))
        return NULL;
    add_sections(&image);
    Binary *binary = open_bytes(file->data, file->len, path);
    if (binary)
        binary->problem = g_strdup(
            "no lines and only exported names, since the file was deleted or replaced before it "
            "could be read; record with sudo, or give a copy to \"tickscope symbols FILE "
            "--symbol-path DIR\"");
    return binary;
}

Binary *loaded_image_copy(pid_t pid, const MappedFile *file, const char *path)
{
    return loaded_image_copy_at(pid, find_header(pid, file, path), path);
}

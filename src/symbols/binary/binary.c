#include "symbols/binary/binary.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/binary/elf_file.h"
#include "symbols/pe/pe_image.h"

static Binary *binary_new_empty(int fd, const char *path)
{
    Binary *binary = g_new0(Binary, 1);
    binary->fd = fd;
    binary->path = g_strdup(path);
    binary->segments = g_array_new(FALSE, FALSE, sizeof(CodeSegment));
    return binary;
}

/* A separate debug file keeps the program headers, but not the code or its place in the file. */
static bool holds_only_debug_information(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            return header.sh_type == SHT_NOBITS;
    }
    return false;
}

static void read_segments(Binary *binary, Elf *elf)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD || !(header.p_flags & PF_X))
            continue;
        CodeSegment segment = {{header.p_vaddr, header.p_vaddr + header.p_filesz}, header.p_offset};
        g_array_append_val(binary->segments, segment);
    }
    ranges_sort(binary->segments);
}

static bool read_pe_headers(Binary *binary)
{
    if (!(binary->pe = pe_image_new(binary->fd)))
        return false;
    binary->build_id = g_strdup(binary->pe->build_id);
    binary->has_symbols = binary->pe->symbol_count > 0;
    binary->has_lines = pe_image_section_named(binary->pe, ".debug_info") != NULL;
    FOR_EACH (const PeSection, section, binary->pe->sections) {
        CodeSegment segment = {{section->address, (uint64_t)section->address + section->file_bytes},
                               section->file_offset};
        if (section->is_code)
            g_array_append_val(binary->segments, segment);
    }
    ranges_sort(binary->segments);
    return true;
}

Binary *binary_new(int fd, const char *path, bool admits_32_bit)
{
    g_autoptr(Binary) binary = binary_new_empty(fd, path);
    if (fstat(fd, &binary->status) != 0)
        return NULL;
    g_autoptr(Elf) elf = elf_file_read(fd);
    if (!elf && admits_32_bit && read_pe_headers(binary))
        return g_steal_pointer(&binary);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header))
        return NULL;
    bool is_native =
        header.e_machine == NATIVE_ELF_MACHINE && header.e_ident[EI_CLASS] == ELFCLASS64;
    if (!is_native && !(admits_32_bit && header.e_machine == COMPAT_ELF_MACHINE))
        return NULL;

    binary->is_32_bit = !is_native;
    binary->build_id = elf_file_build_id(elf);
    binary->entry_address = header.e_entry;
    binary->has_symbols = elf_file_has_section(elf, ".symtab");
    binary->has_lines = elf_file_has_dwarf_section(elf, "info");
    if (!holds_only_debug_information(elf))
        read_segments(binary, elf);
    return g_steal_pointer(&binary);
}

Binary *binary_open(const char *path)
{
    int fd = regular_file_open(path);
    return fd < 0 ? NULL : binary_new(fd, path, false);
}

Binary *binary_open_for_names(const char *path)
{
    int fd = regular_file_open(path);
    return fd < 0 ? NULL : binary_new(fd, path, true);
}

Binary *binary_open_vdso(void)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    ssize_t size_bytes = image->e_shoff + image->e_shnum * image->e_shentsize;
    if (write(fd, image, size_bytes) == size_bytes)
        return binary_new(fd, VDSO_PATH, false);
    close(fd);
    return NULL;
}

Binary *binary_new_unread(const char *path, const char *build_id, const char *problem)
{
    Binary *binary = binary_new_empty(-1, path);
    binary->build_id = g_strdup(build_id);
    binary->problem = g_strdup(problem);
    return binary;
}

void binary_free(Binary *binary)
{
    if (!binary)
        return;
    if (binary->fd >= 0)
        close(binary->fd);
    pe_image_free(binary->pe);
    g_array_unref(binary->segments);
    g_free(binary->path);
    g_free(binary->build_id);
    g_free(binary->problem);
    g_free(binary);
}

bool binary_is_intact(const Binary *binary)
{
    struct stat now;
    return fstat(binary->fd, &now) == 0 && now.st_size == binary->status.st_size &&
           now.st_mtim.tv_sec == binary->status.st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == binary->status.st_mtim.tv_nsec;
}

uint64_t binary_address_at(const Binary *binary, uint64_t file_offset)
{
    if (binary->pe) /* its mappings have addresses in place of offsets */
        return file_offset;
    FOR_EACH (const CodeSegment, segment, binary->segments) {
        uint64_t address = file_offset - segment->file_offset + segment->range.start;
        /* A call that ends a segment returns to the address past it. */
        if (address >= segment->range.start && address <= segment->range.end)
            return address;
    }
    return file_offset;
}

bool binary_read_code(const Binary *binary, uint64_t address, CodeWindow *code)
{
    *code = (CodeWindow){0};
    const CodeSegment *segment = ranges_find(binary->segments, address);
    if (!segment && !(segment = ranges_find(binary->segments, address - 1)))
        return false;
    uint64_t before = MIN(CODE_BEFORE_BYTES, address - segment->range.start);
    ssize_t size_bytes = before + MIN(CODE_AFTER_BYTES, segment->range.end - address);
    off_t offset = segment->file_offset + (address - before - segment->range.start);
    uint8_t *into = (uint8_t *)code + CODE_BEFORE_BYTES - before;
    return pread(binary->fd, into, size_bytes, offset) == size_bytes;
}

#include "symbols/dwarf/debug_sections.h"

#include <elfutils/libdwelf.h>
#include <zstd.h>

/* ELFCOMPRESS_ZSTD, which glibc's <elf.h> has from 2.37 on. */
#define COMPRESSED_WITH_ZSTD 2

static bool is_compressed(const ElfSection *section, GElf_Chdr *header)
{
    return section->header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section->handle, header);
}

size_t debug_sections_inflated_bytes(Elf *elf)
{
    size_t size_bytes = 0;
    for (ElfSection section = {0}; elf_file_next_section(elf, &section);) {
        GElf_Chdr header;
        if (is_compressed(&section, &header))
            size_bytes += MIN(header.ch_size, UINT32_MAX);
        else if (g_str_has_prefix(section.name, ".zdebug_"))
            size_bytes += CLAMP(dwelf_scn_gnu_compressed_size(section.handle), 0, UINT32_MAX);
    }
    return size_bytes;
}

static bool inflate_section(Elf *elf, Elf_Data *data, size_t size_bytes, GPtrArray *buffers)
{
    size_t header_bytes = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    g_autofree void *bytes = size_bytes <= UINT32_MAX ? g_try_malloc(size_bytes) : NULL;
    if (!bytes || ZSTD_decompress(bytes, size_bytes, (const char *)data->d_buf + header_bytes,
                                  data->d_size - header_bytes) != size_bytes)
        return false;
    data->d_buf = bytes;
    data->d_size = size_bytes;
    data->d_type = ELF_T_BYTE;
    g_ptr_array_add(buffers, g_steal_pointer(&bytes));
    return true;
}

void debug_sections_inflate_zstd(Elf *elf, GPtrArray *buffers)
{
    for (ElfSection section = {0}; elf_file_next_section(elf, &section);) {
        GElf_Chdr header;
        if (!is_compressed(&section, &header) || header.ch_type != COMPRESSED_WITH_ZSTD)
            continue;
        if (inflate_section(elf, elf_getdata(section.handle, NULL), header.ch_size, buffers))
            section.header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        else
            section.header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section.handle, &section.header);
    }
}

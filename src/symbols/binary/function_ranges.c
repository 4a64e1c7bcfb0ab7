#include "symbols/binary/function_ranges.h"

#include "symbols/binary/elf_file.h"

Bytes eh_frame_find(Elf *elf, uint64_t *address)
{
    ElfSection section;
    Elf_Data *data = elf && elf_file_find_section(elf, ".eh_frame", &section)
                         ? elf_rawdata(section.handle, NULL)
                         : NULL;
    *address = data ? section.header.sh_addr : 0;
    return data && data->d_buf ? (Bytes){data->d_buf, data->d_size} : (Bytes){0};
}

GArray *function_ranges_read(Elf *elf)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(AddressRange));
    uint64_t address;
    Bytes section = eh_frame_find(elf, &address);
    Fde fde;
    for (size_t offset = 0; cfi_next_fde(section, address, &offset, &fde);) {
        if (fde.start < fde.end)
            g_array_append_vals(ranges, &(AddressRange){fde.start, fde.end}, 1);
    }
    ranges_sort(ranges);
    return ranges;
}

#include "symbols/binary/function_ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/binary/elf_file.h"

/* Of a pointer in one of the fixed-size encodings; 0 for the others, which no linker indexes. */
static size_t encoded_size(uint8_t encoding)
{
    static const uint8_t sizes[] = {
        [DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    size_t format = encoding & 7;
    return format < G_N_ELEMENTS(sizes) ? sizes[format] : 0;
}

static uint64_t read_encoded(const uint8_t *bytes, uint8_t encoding)
{
    size_t size_bytes = encoded_size(encoding);
    bool is_negative = encoding & DW_EH_PE_signed && bytes[size_bytes - 1] & 0x80;
    uint64_t value = is_negative ? UINT64_MAX : 0;
    memcpy(&value, bytes, size_bytes);
    return value;
}

/* Each letter after the "z" has its own data; that of "R" is the encoding of the FDEs' ranges. */
static uint8_t range_encoding(const Dwarf_CIE *cie)
{
    size_t at = 0;
    for (const char *letter = cie->augmentation; *letter && at < cie->augmentation_data_size;
         letter++) {
        if (*letter == 'R')
            return cie->augmentation_data[at];
        if (*letter == 'P')
            at += encoded_size(cie->augmentation_data[at]);
        at += *letter == 'P' || *letter == 'L';
    }
    return DW_EH_PE_absptr;
}

static void add_range(GArray *ranges, const Dwarf_FDE *fde, uint8_t encoding, uint64_t fde_address)
{
    size_t size_bytes = encoded_size(encoding);
    if (!size_bytes || (size_t)(fde->end - fde->start) < 2 * size_bytes)
        return;
    uint64_t start = read_encoded(fde->start, encoding);
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        start += fde_address;
    AddressRange range = {start, start + read_encoded(fde->start + size_bytes, encoding)};
    if (range.start < range.end)
        g_array_append_val(ranges, range);
}

GArray *function_ranges_read(Elf *elf)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(AddressRange));
    ElfSection section;
    Elf_Data *data = elf && elf_file_find_section(elf, ".eh_frame", &section)
                         ? elf_rawdata(section.handle, NULL)
                         : NULL;
    if (!data)
        return ranges;

    const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
    g_autoptr(GHashTable) encodings = g_hash_table_new(NULL, NULL);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next; dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            g_hash_table_insert(encodings, GSIZE_TO_POINTER(at),
                                GUINT_TO_POINTER(range_encoding(&entry.cie)));
            continue;
        }
        void *encoding = g_hash_table_lookup(encodings, GSIZE_TO_POINTER(entry.fde.CIE_pointer));
        add_range(ranges, &entry.fde, GPOINTER_TO_UINT(encoding),
                  section.header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf));
    }
    ranges_sort(ranges);
    return ranges;
}

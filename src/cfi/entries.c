#include "cfi/entries.h"

#include <dwarf.h>

#define FORMAT_MASK 0x0f
#define APPLICATION_MASK 0x70

/* `bias` is what turns a pointer to the bytes into their address. A null pointer is zero in every
 * encoding. */
static uint64_t take_pointer(Bytes *bytes, uint8_t encoding, uint64_t bias)
{
    static const uint8_t sizes_bytes[8] = {
        [DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    if (encoding == DW_EH_PE_omit)
        return 0;
    uint64_t address = (uintptr_t)bytes->start + bias;
    bool is_signed = encoding & DW_EH_PE_signed;
    unsigned size_bytes = sizes_bytes[encoding & 7];
    uint64_t value =
        size_bytes ? bytes_take_fixed(bytes, size_bytes) : bytes_take_leb128(bytes, is_signed);
    if (size_bytes && is_signed)
        value = extend_sign(value, 8 * size_bytes);
    return value && (encoding & APPLICATION_MASK) == DW_EH_PE_pcrel ? value + address : value;
}

/* Returns what follows the entry's length: nothing for a terminator, or an entry that is cut. */
static Bytes take_entry(Bytes *bytes)
{
    uint64_t size_bytes = bytes_take_fixed(bytes, 4);
    if (size_bytes == UINT32_MAX)
        size_bytes = bytes_take_fixed(bytes, 8);
    return bytes_take(bytes, size_bytes <= bytes->size_bytes ? size_bytes : 0);
}

static bool read_cie(Bytes entry, Cie *cie)
{
    if (!entry.size_bytes || bytes_take_fixed(&entry, 4) != 0)
        return false;
    uint8_t version = bytes_take_byte(&entry);
    Bytes augmentation = entry;
    while (bytes_take_byte(&entry))
        continue;
    bytes_take(&entry, version >= 4 ? 2 : 0); /* the sizes of an address and a segment selector */
    uint8_t letter = bytes_take_byte(&augmentation);
    *cie = (Cie){.lsda_encoding = DW_EH_PE_omit, .has_augmentation_data = letter == 'z'};
    cie->code_alignment_factor = bytes_take_leb128(&entry, false);
    cie->data_alignment_factor = (int32_t)bytes_take_leb128(&entry, true);
    cie->return_address_register = bytes_take_leb128(&entry, false);
    if (letter && letter != 'z')
        return false;
    Bytes data = letter ? bytes_take_block(&entry) : (Bytes){0};
    for (; letter; letter = bytes_take_byte(&augmentation)) {
        if (letter == 'R')
            cie->address_encoding = bytes_take_byte(&data);
        else if (letter == 'L')
            cie->lsda_encoding = bytes_take_byte(&data);
        else if (letter == 'P')
            take_pointer(&data, bytes_take_byte(&data), 0);
        cie->is_signal_frame |= letter == 'S';
    }
    cie->initial_instructions = entry;
    return true;
}

/* The FDE's CIE must lie within the `preceding_bytes` before `entry`. */
static bool read_fde(Bytes entry, size_t preceding_bytes, uint64_t bias, Fde *fde)
{
    const uint8_t *start = entry.start;
    size_t cie_distance = bytes_take_fixed(&entry, 4);
    if (!cie_distance || cie_distance > preceding_bytes ||
        !read_cie(take_entry(&(Bytes){start - cie_distance, cie_distance}), &fde->cie))
        return false;
    fde->start = take_pointer(&entry, fde->cie.address_encoding, bias);
    fde->end = fde->start + take_pointer(&entry, fde->cie.address_encoding & FORMAT_MASK, 0);
    Bytes data = fde->cie.has_augmentation_data ? bytes_take_block(&entry) : (Bytes){0};
    fde->lsda = take_pointer(&data, fde->cie.lsda_encoding, bias);
    fde->instructions = entry;
    return true;
}

bool cfi_next_fde(Bytes section, uint64_t address, size_t *offset, Fde *fde)
{
    Bytes rest = section;
    bytes_take(&rest, *offset);
    for (Bytes entry; (entry = take_entry(&rest)).size_bytes;) {
        *offset = section.size_bytes - rest.size_bytes;
        if (read_fde(entry, entry.start - section.start, address - (uintptr_t)section.start, fde))
            return true;
    }
    return false;
}

bool cfi_find_loaded_fde(const uint8_t *eh_frame_hdr, uint64_t address, Fde *fde)
{
    /* The version; the encodings of .eh_frame's address, of the count and of the table; those. */
    if (eh_frame_hdr[0] != 1 || eh_frame_hdr[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    Bytes header = {eh_frame_hdr + 4, UINT32_MAX};
    take_pointer(&header, eh_frame_hdr[1], 0);
    size_t low = 0, high = take_pointer(&header, eh_frame_hdr[2], 0);
    const int32_t(*table)[2] = (const void *)header.start;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)eh_frame_hdr + table[middle][0] <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low &&
           read_fde(take_entry(&(Bytes){eh_frame_hdr + table[low - 1][1], UINT32_MAX}), UINT32_MAX,
                    0, fde) &&
           address - fde->start < fde->end - fde->start;
}

CallSites cfi_call_sites(const Fde *fde, Bytes lsda)
{
    uint64_t bias = fde->lsda - (uintptr_t)lsda.start;
    uint8_t encoding = bytes_take_byte(&lsda);
    uint64_t base = encoding == DW_EH_PE_omit ? fde->start : take_pointer(&lsda, encoding, bias);
    if (bytes_take_byte(&lsda) != DW_EH_PE_omit)
        bytes_take_leb128(&lsda, false); /* the offset of the type table */
    encoding = bytes_take_byte(&lsda);
    return (CallSites){bytes_take_block(&lsda), base, encoding & FORMAT_MASK};
}

uint64_t cfi_next_landing_pad(CallSites *sites)
{
    while (sites->table.size_bytes) {
        take_pointer(&sites->table, sites->encoding, 0); /* the call site's start */
        take_pointer(&sites->table, sites->encoding, 0); /* its length */
        uint64_t offset = take_pointer(&sites->table, sites->encoding, 0);
        bytes_take_leb128(&sites->table, false); /* its action */
        if (offset)
            return sites->landing_pad_base + offset;
    }
    return 0;
}

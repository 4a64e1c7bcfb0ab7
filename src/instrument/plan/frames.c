#include "instrument/plan/frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "arch/x86_64/registers.h"
#include "symbols/binary/elf_file.h"

/* Reading past the end gives zeros. */
static uint64_t take_fixed(Bytes *bytes, size_t size_bytes)
{
    uint64_t value = 0;
    size_bytes = MIN(size_bytes, bytes->size_bytes);
    if (!size_bytes)
        return 0;
    memcpy(&value, bytes->start, size_bytes);
    *bytes = (Bytes){bytes->start + size_bytes, bytes->size_bytes - size_bytes};
    return value;
}

static Bytes take_block(Bytes *bytes, uint64_t size_bytes)
{
    Bytes block = {bytes->start, MIN(size_bytes, bytes->size_bytes)};
    if (block.size_bytes)
        *bytes = (Bytes){bytes->start + block.size_bytes, bytes->size_bytes - block.size_bytes};
    return block;
}

static uint64_t take_leb(Bytes *bytes, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        uint64_t byte = take_fixed(bytes, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
    }
    return value;
}

/* `address` is that of the bytes. A null pointer is zero in every encoding. */
static uint64_t take_encoded(Bytes *bytes, uint8_t encoding, uint64_t address)
{
    static const uint8_t sizes[8] = {
        [DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    if (encoding == DW_EH_PE_omit)
        return 0;
    bool is_signed = encoding & DW_EH_PE_signed;
    unsigned bits = sizes[encoding & 7] * 8;
    uint64_t value = bits ? take_fixed(bytes, bits / 8) : take_leb(bytes, is_signed);
    if (is_signed && bits && bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return value && (encoding & 0x70) == DW_EH_PE_pcrel ? value + address : value;
}

static FrameStyle *read_style(const Dwarf_CIE *cie)
{
    FrameStyle *style = g_new(FrameStyle, 1);
    *style = (FrameStyle){
        {cie->initial_instructions, cie->initial_instructions_end - cie->initial_instructions},
        cie->code_alignment_factor,
        cie->data_alignment_factor,
        .handlers_encoding = DW_EH_PE_omit};
    Bytes data = {cie->augmentation_data, cie->augmentation_data_size};
    for (const char *letter = cie->augmentation; *letter; letter++) {
        style->has_data |= *letter == 'z';
        style->is_signal_frame |= *letter == 'S';
        if (*letter == 'R')
            style->address_encoding = take_fixed(&data, 1);
        else if (*letter == 'L')
            style->handlers_encoding = take_fixed(&data, 1);
        else if (*letter == 'P')
            take_encoded(&data, take_fixed(&data, 1), 0);
    }
    return style;
}

/* `address` is that of the FDE's first field. */
static Frame read_frame(const Dwarf_FDE *fde, const FrameStyle *style, uint64_t address)
{
    Frame frame = {.style = style, .rules = {fde->start, fde->end - fde->start}};
    frame.range.start = take_encoded(&frame.rules, style->address_encoding, address);
    frame.range.end =
        frame.range.start + take_encoded(&frame.rules, style->address_encoding & 0xf, 0);
    if (style->has_data) {
        Bytes data = take_block(&frame.rules, take_leb(&frame.rules, false));
        frame.handlers =
            take_encoded(&data, style->handlers_encoding, address + (data.start - fde->start));
    }
    return frame;
}

Frames *frames_read(const Image *image)
{
    Frames *frames = g_new(Frames, 1);
    frames->items = g_array_new(FALSE, FALSE, sizeof(Frame));
    frames->styles = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    ElfSection section;
    Elf_Data *data = elf_file_find_section(image->elf, ".eh_frame", &section)
                         ? elf_rawdata(section.handle, NULL)
                         : NULL;
    const unsigned char *ident = (const unsigned char *)elf_getident(image->elf, NULL);
    Dwarf_CFI_Entry entry;
    uint64_t previous_start = 0;
    for (Dwarf_Off at = 0, next; data && dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            g_hash_table_insert(frames->styles, GSIZE_TO_POINTER(at), read_style(&entry.cie));
            continue;
        }
        const FrameStyle *style =
            g_hash_table_lookup(frames->styles, GSIZE_TO_POINTER(entry.fde.CIE_pointer));
        if (!style)
            continue;
        uint64_t offset = entry.fde.start - (const uint8_t *)data->d_buf;
        Frame frame = read_frame(&entry.fde, style, section.header.sh_addr + offset);
        frame.previous_start = previous_start;
        previous_start = frame.range.start;
        if (frame.range.start < frame.range.end && image_holds_code(image, frame.range.start))
            g_array_append_val(frames->items, frame);
    }
    ranges_sort(frames->items);
    return frames;
}

void frames_free(Frames *frames)
{
    if (!frames)
        return;
    g_array_unref(frames->items);
    g_hash_table_unref(frames->styles);
    g_free(frames);
}

/* The table is the Itanium C++ ABI's: a header, and then for each call site its start, its length,
 * its landing pad and its action. */
void frame_add_landing_pads(const Frame *frame, const Image *image, GArray *pads)
{
    Bytes table = frame->handlers ? image_bytes(image, frame->handlers) : (Bytes){0};
    if (!table.size_bytes)
        return;
    uint8_t encoding = take_fixed(&table, 1);
    uint64_t base = encoding == DW_EH_PE_omit ? frame->range.start
                                              : take_encoded(&table, encoding, frame->handlers + 1);
    if (take_fixed(&table, 1) != DW_EH_PE_omit)
        take_leb(&table, false);
    encoding = take_fixed(&table, 1);
    for (Bytes sites = take_block(&table, take_leb(&table, false)); sites.size_bytes;) {
        take_encoded(&sites, encoding, 0);
        take_encoded(&sites, encoding, 0);
        uint64_t pad = base + take_encoded(&sites, encoding, 0);
        take_leb(&sites, false);
        if (pad != base)
            g_array_append_val(pads, pad);
    }
}

/* Rules that say where a register is kept, by their operands after the register's number. */
static bool follow_register_rule(FrameWalk *walk, uint8_t operation)
{
    static const char *const operands[] = {[DW_CFA_offset_extended] = "n",
                                           [DW_CFA_restore_extended] = "",
                                           [DW_CFA_undefined] = "",
                                           [DW_CFA_same_value] = "",
                                           [DW_CFA_register] = "n",
                                           [DW_CFA_expression] = "b",
                                           [DW_CFA_offset_extended_sf] = "n",
                                           [DW_CFA_val_offset] = "n",
                                           [DW_CFA_val_offset_sf] = "n",
                                           [DW_CFA_val_expression] = "b",
                                           [DW_CFA_GNU_negative_offset_extended] = "n"};
    if (operation >= G_N_ELEMENTS(operands) || !operands[operation])
        return false;
    uint64_t number = take_leb(&walk->rules, false);
    char operand = *operands[operation];
    uint64_t value = operand ? take_leb(&walk->rules, false) : 0;
    if (operand == 'b')
        take_block(&walk->rules, value);
    if (number != REGISTER_PC) {
        walk->state.has_saved_registers |= operand != '\0';
        return true;
    }
    walk->state.has_no_caller = operation == DW_CFA_undefined;
    return operation == DW_CFA_undefined || operation == DW_CFA_restore_extended;
}

static bool follow_frame_rule(FrameWalk *walk, uint8_t operation)
{
    FrameState *state = &walk->state;
    Bytes *rules = &walk->rules;
    switch (operation) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        walk->address +=
            take_fixed(rules, 1 << (operation - DW_CFA_advance_loc1)) * walk->style->code_scale;
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        state->cfa_register = (uint8_t)take_leb(rules, false);
        return follow_frame_rule(walk, operation == DW_CFA_def_cfa ? DW_CFA_def_cfa_offset
                                                                   : DW_CFA_def_cfa_offset_sf);
    case DW_CFA_def_cfa_register:
        state->cfa_register = (uint8_t)take_leb(rules, false);
        return true;
    case DW_CFA_def_cfa_offset:
        state->cfa_offset = (int32_t)take_leb(rules, false);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        state->cfa_offset = (int32_t)(take_leb(rules, true) * walk->style->data_scale);
        return true;
    case DW_CFA_def_cfa_expression:
        state->cfa_register = FRAME_BY_EXPRESSION;
        take_block(rules, take_leb(rules, false));
        return true;
    case DW_CFA_GNU_args_size:
        take_leb(rules, false);
        return true;
    case DW_CFA_remember_state:
        if (walk->remembered_count == REMEMBERED_STATE_LIMIT)
            return false;
        walk->remembered[walk->remembered_count++] = *state;
        return true;
    case DW_CFA_restore_state:
        if (!walk->remembered_count)
            return false;
        *state = walk->remembered[--walk->remembered_count];
        return true;
    default:
        return follow_register_rule(walk, operation);
    }
}

void frame_walk_advance(FrameWalk *walk, uint64_t address)
{
    while (walk->address <= address && walk->rules.size_bytes && !walk->state.is_unknown) {
        uint8_t operation = take_fixed(&walk->rules, 1);
        uint8_t operand = operation & 0x3f;
        switch (operation & 0xc0) {
        case DW_CFA_advance_loc:
            walk->address += operand * walk->style->code_scale;
            break;
        case DW_CFA_offset: {
            uint64_t offset = take_leb(&walk->rules, false) * walk->style->data_scale;
            walk->state.has_saved_registers |= operand != REGISTER_PC;
            walk->state.is_unknown = operand == REGISTER_PC && (int64_t)offset != -WORD_BYTES;
            break;
        }
        case DW_CFA_restore:
            break;
        default:
            walk->state.is_unknown = !follow_frame_rule(walk, operation);
        }
    }
}

void frame_walk_start(FrameWalk *walk, const Frame *frame)
{
    *walk = (FrameWalk){.style = frame->style, .rules = frame->style->initial_rules};
    frame_walk_advance(walk, UINT64_MAX);
    walk->rules = frame->rules;
    walk->address = frame->range.start;
    frame_walk_advance(walk, frame->range.start);
}

#include "target/common/frame_rules.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <stddef.h>

#include "target/common/bytes.h"

#define REMEMBERED_LIMIT 2

typedef struct Parser {
    FrameRules *rules;
    FrameRules initial;
    FrameRules remembered[REMEMBERED_LIMIT];
    int remembered_count;
    uint64_t location;
    uint64_t code_factor;
    int64_t data_factor;
    uint8_t address_encoding;
    bool has_augmentation;
} Parser;

FrameRegister frame_register_of(uint64_t dwarf_number)
{
    switch (dwarf_number) {
    case 3:
        return FRAME_BX;
    case 6:
        return FRAME_BP;
    case 7:
        return FRAME_SP;
    case 16:
        return FRAME_PC;
    default:
        return FRAME_OTHER;
    }
}

static uint64_t read_encoded(const uint8_t **at, uint8_t encoding)
{
    static const uint8_t sizes_bytes[8] = {
        [DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? (uintptr_t)*at : 0;
    bool is_signed = encoding & DW_EH_PE_signed;
    return base + ((encoding & 7) == DW_EH_PE_uleb128
                       ? read_leb(at, is_signed)
                       : read_fixed(at, sizes_bytes[encoding & 7], is_signed));
}

/* The loader uses vector registers, which the entry has not saved. */
__attribute__((noinline)) static const uint8_t *find_index(uint64_t address)
{
    _Alignas(64) uint8_t saved[512];
    struct dl_find_object object;
    __asm__ volatile("fxsave64 %0" : "=m"(saved));
    bool found = _dl_find_object((void *)address, &object) == 0;
    __asm__ volatile("fxrstor64 %0" : : "m"(saved) : "memory");
    return found ? object.dlfo_eh_frame : NULL;
}

/* The description of the last function that starts by the address, from .eh_frame_hdr. */
static const uint8_t *find_description(uint64_t address)
{
    const uint8_t *index = find_index(address);
    if (!index || index[0] != 1 || index[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    const uint8_t *at = index + 4;
    read_encoded(&at, index[1]);
    size_t low = 0, high = read_encoded(&at, index[2]);
    const int32_t(*table)[2] = (const void *)at;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)index + table[middle][0] <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index + table[low - 1][1] : NULL;
}

static RegisterRule read_expression(const uint8_t **at, RegisterRuleKind kind)
{
    RegisterRule place = {.kind = kind, .expression = *at};
    uint64_t size_bytes = read_leb(at, false);
    *at += size_bytes;
    return place;
}

static bool set_register(Parser *parser, uint8_t operation, uint64_t number, const uint8_t **at)
{
    FrameRegister which = frame_register_of(number);
    RegisterRule *place = &parser->rules->registers[which];
    switch (operation) {
    case DW_CFA_offset:
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        *place = (RegisterRule){.kind = REGISTER_RULE_AT_OFFSET};
        place->offset = read_leb(at, operation == DW_CFA_offset_extended_sf) * parser->data_factor;
        return true;
    case DW_CFA_restore:
    case DW_CFA_restore_extended:
        *place = parser->initial.registers[which];
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        place->kind = operation == DW_CFA_undefined ? REGISTER_RULE_UNDEFINED : REGISTER_RULE_SAME;
        return true;
    case DW_CFA_register:
        *place = (RegisterRule){.kind = REGISTER_RULE_IN_REGISTER,
                                .base = frame_register_of(read_leb(at, false))};
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        *place = read_expression(at, operation == DW_CFA_expression ? REGISTER_RULE_AT_EXPRESSION
                                                                    : REGISTER_RULE_IS_EXPRESSION);
        return true;
    default:
        return false;
    }
}

static void set_cfa(Parser *parser, uint8_t operation, const uint8_t **at)
{
    RegisterRule *cfa = &parser->rules->cfa;
    if (operation == DW_CFA_def_cfa_expression) {
        *cfa = read_expression(at, REGISTER_RULE_IS_EXPRESSION);
        return;
    }
    cfa->kind = REGISTER_RULE_IN_REGISTER;
    if (operation != DW_CFA_def_cfa_offset && operation != DW_CFA_def_cfa_offset_sf)
        cfa->base = frame_register_of(read_leb(at, false));
    if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_offset)
        cfa->offset = read_leb(at, false);
    else if (operation != DW_CFA_def_cfa_register)
        cfa->offset = read_leb(at, true) * parser->data_factor;
}

static bool run_instruction(Parser *parser, const uint8_t **at)
{
    uint8_t byte = *(*at)++;
    uint8_t operation = byte & 0xc0 ? byte & 0xc0 : byte;
    switch (operation) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_GNU_args_size:
        read_leb(at, false);
        return true;
    case DW_CFA_advance_loc:
        parser->location += (byte & 0x3f) * parser->code_factor;
        return true;
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        parser->location +=
            read_fixed(at, 1 << (operation - DW_CFA_advance_loc1), false) * parser->code_factor;
        return true;
    case DW_CFA_remember_state:
        if (parser->remembered_count == REMEMBERED_LIMIT)
            return false;
        parser->remembered[parser->remembered_count++] = *parser->rules;
        return true;
    case DW_CFA_restore_state:
        if (parser->remembered_count == 0)
            return false;
        *parser->rules = parser->remembered[--parser->remembered_count];
        return true;
    case DW_CFA_def_cfa ... DW_CFA_def_cfa_expression:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        set_cfa(parser, operation, at);
        return true;
    default:
        return set_register(parser, operation, byte & 0xc0 ? byte & 0x3fU : read_leb(at, false),
                            at);
    }
}

static bool run(Parser *parser, const uint8_t *at, const uint8_t *end, uint64_t address)
{
    while (at < end && parser->location <= address) {
        if (!run_instruction(parser, &at))
            return false;
    }
    return true;
}

/* Moves past an entry's length, and returns its end. */
static const uint8_t *read_length(const uint8_t **at)
{
    uint64_t size_bytes = read_fixed(at, 4, false);
    return *at + size_bytes;
}

/* Reads what the descriptions of many functions share. */
static bool read_common(Parser *parser, const uint8_t *at)
{
    const uint8_t *end = read_length(&at);
    const uint8_t *letters = at + 5;
    for (at = letters; *at++;)
        continue;
    parser->code_factor = read_leb(&at, false);
    parser->data_factor = read_leb(&at, true);
    if (frame_register_of(read_leb(&at, false)) != FRAME_PC || (*letters && *letters != 'z'))
        return false;
    parser->has_augmentation = *letters;
    uint64_t augmentation_bytes = parser->has_augmentation ? read_leb(&at, false) : 0;
    for (const uint8_t *data = at; *letters; letters++) {
        uint8_t encoding = *letters == 'R' || *letters == 'L' || *letters == 'P' ? *data++ : 0;
        if (*letters == 'R')
            parser->address_encoding = encoding;
        if (*letters == 'P')
            read_encoded(&data, encoding);
        parser->rules->is_signal_frame |= *letters == 'S';
    }
    return run(parser, at + augmentation_bytes, end, UINT64_MAX);
}

bool frame_rules_find(uint64_t address, FrameRules *rules)
{
    const uint8_t *at = find_description(address);
    if (!at)
        return false;
    *rules = (FrameRules){0};
    Parser parser = {.rules = rules};
    const uint8_t *end = read_length(&at);
    const uint8_t *common = at;
    common -= read_fixed(&at, 4, false);
    if (!read_common(&parser, common))
        return false;
    parser.location = rules->function_start = read_encoded(&at, parser.address_encoding);
    parser.initial = *rules;
    if (address - parser.location >= read_encoded(&at, parser.address_encoding & 0x0f))
        return false;
    uint64_t augmentation_bytes = parser.has_augmentation ? read_leb(&at, false) : 0;
    return run(&parser, at + augmentation_bytes, end, address);
}

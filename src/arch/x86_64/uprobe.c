#include "arch/uprobe.h"

#include "arch/instruction.h"
#include "arch/kernel.h"
#include "arch/x86_64/operands.h"

/* In the order of their encoding. */
static const uint8_t places[GENERAL_REGISTER_COUNT] = {
    PLACE_OF(ax),  PLACE_OF(cx),  PLACE_OF(dx),  PLACE_OF(bx), PLACE_OF(sp),  PLACE_OF(bp),
    PLACE_OF(si),  PLACE_OF(di),  PLACE_OF(r8),  PLACE_OF(r9), PLACE_OF(r10), PLACE_OF(r11),
    PLACE_OF(r12), PLACE_OF(r13), PLACE_OF(r14), PLACE_OF(r15)};

/* The first offset after the entry that a branch leads to, or UPROBE_OFFSET_LIMIT. */
static size_t find_first_label(const uint8_t *code, size_t size_bytes)
{
    size_t label = UPROBE_OFFSET_LIMIT;
    Instruction instruction;
    for (size_t at = 0; instruction_decode(code + at, size_bytes - at, &instruction);) {
        at += instruction.size_bytes;
        size_t target = at + instruction.immediate;
        if (instruction_has_target(&instruction) && target > 0 && target < label)
            label = target;
    }
    return label;
}

static unsigned register_bit(ZydisRegister name)
{
    int number = general_register_number(name);
    return number < 0 ? 0 : 1U << number;
}

/* `holders` has a bit for each register with the argument. Returns those after the instruction. */
static unsigned follow_argument(const Decoded *decoded, unsigned holders)
{
    const ZydisDecodedOperand *operands = decoded->operands;
    bool is_copy = decoded->facts.mnemonic == ZYDIS_MNEMONIC_MOV && operands[1].size == 64 &&
                   operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   holders & register_bit(operands[1].reg.value);
    for (int i = 0; i < decoded->facts.operand_count; i++) {
        if (operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        unsigned bit = register_bit(operands[i].reg.value);
        holders = is_copy ? holders | bit : holders & ~bit;
    }
    return holders;
}

/* The kernel refuses some prefixes, and emulates a call without its push to the shadow stack. */
static bool takes_uprobe(const ZydisDecodedInstruction *facts)
{
    return facts->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
           facts->raw.prefix_count == !!(facts->attributes & ZYDIS_ATTRIB_HAS_REX) &&
           facts->mnemonic != ZYDIS_MNEMONIC_CALL;
}

GArray *uprobe_sites(const uint8_t *code, size_t size_bytes, int argument)
{
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(UprobeSite));
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    unsigned holders = register_bit(argument == 2 ? ZYDIS_REGISTER_RSI : ZYDIS_REGISTER_RDI);
    size_t end = find_first_label(code, size_bytes);
    Instruction instruction = {.flow = FLOW_NEXT};
    Decoded decoded;
    for (size_t at = 0; at < end && holders && instruction.flow == FLOW_NEXT &&
                        instruction_decode(code + at, size_bytes - at, &instruction) &&
                        ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + at, size_bytes - at,
                                                            &decoded.facts, decoded.operands));
         at += instruction.size_bytes) {
        bool pushes_register = instruction.effect == EFFECT_PUSH && decoded.facts.opcode >> 4 == 5;
        UprobeSite site = {at, places[__builtin_ctz(holders)],
                           pushes_register || instruction.flow == FLOW_BRANCH ||
                               instruction.flow == FLOW_JUMP};
        if (takes_uprobe(&decoded.facts))
            g_array_append_val(sites, site);
        if (argument)
            holders = follow_argument(&decoded, holders);
    }
    return sites;
}

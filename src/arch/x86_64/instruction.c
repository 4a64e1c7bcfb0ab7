#include "arch/instruction.h"

#include <Zydis/Zydis.h>

#define ENCODED_RSP 4
#define ENCODED_RBP 5

static ZydisDecoder decoder;

/* The minimal mode leaves out operands, which take most of the time; the raw fields tell enough. */
__attribute__((constructor)) static void start_decoder(void)
{
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
}

static Flow flow_of(const ZydisDecodedInstruction *decoded)
{
    bool is_direct = decoded->raw.imm[0].is_relative;
    bool is_far = !is_direct && decoded->raw.modrm.reg % 2;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return is_direct ? FLOW_JUMP : is_far ? FLOW_ODD_RETURN : FLOW_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return is_direct ? FLOW_CALL : is_far ? FLOW_ODD_RETURN : FLOW_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return decoded->opcode == 0xc3 ? FLOW_RETURN : FLOW_ODD_RETURN;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
        return FLOW_ODD_RETURN;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
        return FLOW_KERNEL;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return FLOW_STOP;
    default:
        if (!is_direct)
            return FLOW_NEXT;
        return decoded->opcode >> 4 == 7 || decoded->opcode >> 4 == 8 ? FLOW_BRANCH
                                                                      : FLOW_ODD_BRANCH;
    }
}

/* The bits that extend the numbers of the base and index registers. Only REX has them upright. */
static void read_extensions(const ZydisDecodedInstruction *decoded, bool *base, bool *index)
{
    switch (decoded->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        *base = !decoded->raw.vex.B;
        *index = !decoded->raw.vex.X;
        break;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        *base = !decoded->raw.evex.B;
        *index = !decoded->raw.evex.X;
        break;
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        *base = !decoded->raw.xop.B;
        *index = !decoded->raw.xop.X;
        break;
    default:
        *base = decoded->raw.rex.B;
        *index = decoded->raw.rex.X;
    }
}

static void read_memory_operand(const ZydisDecodedInstruction *decoded, Instruction *instruction)
{
    bool extends_base;
    bool extends_index;
    read_extensions(decoded, &extends_base, &extends_index);
    bool has_sib = decoded->raw.modrm.rm == ENCODED_RSP;
    unsigned base = has_sib ? decoded->raw.sib.base : decoded->raw.modrm.rm;
    instruction->has_index = has_sib && (decoded->raw.sib.index != ENCODED_RSP || extends_index);
    instruction->displacement = decoded->raw.disp.value;
    instruction->displacement_offset = decoded->raw.disp.offset;
    /* EVEX scales a one-byte displacement by a size that the minimal mode does not work out. */
    bool is_scaled =
        decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && decoded->raw.disp.size == 8;
    if (decoded->raw.modrm.mod == 0 && base == ENCODED_RBP)
        instruction->base = has_sib ? BASE_ABSOLUTE : BASE_PC;
    else if (!extends_base && !is_scaled && (base == ENCODED_RSP || base == ENCODED_RBP))
        instruction->base = base == ENCODED_RSP ? BASE_STACK : BASE_FRAME;
}

static bool is_register(unsigned field, bool is_extended, unsigned encoded)
{
    return field == encoded && !is_extended;
}

static Effect effect_of(const ZydisDecodedInstruction *decoded, Instruction *instruction)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    bool names_stack = raw->modrm.mod == 3 && is_register(raw->modrm.rm, raw->rex.B, ENCODED_RSP);
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3:
        return EFFECT_PADDING;
    case ZYDIS_MNEMONIC_LEA:
        if (instruction->base != BASE_STACK || instruction->has_index ||
            !is_register(raw->modrm.reg, raw->rex.R, ENCODED_RSP))
            return EFFECT_TAKES_ADDRESS;
        instruction->base = BASE_OTHER;
        instruction->immediate = -instruction->displacement;
        return EFFECT_GROWS_STACK;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        return EFFECT_PUSH;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        return EFFECT_POP;
    case ZYDIS_MNEMONIC_LEAVE:
        return EFFECT_LEAVES_FRAME;
    case ZYDIS_MNEMONIC_MOV:
        /* Mono and HotSpot use the encoding that compilers do not. */
        if (decoded->opcode == 0x8b && names_stack &&
            is_register(raw->modrm.reg, raw->rex.R, ENCODED_RBP))
            return EFFECT_SETS_FRAME;
        return decoded->opcode == 0x89 && raw->modrm.mod == 3 &&
                       is_register(raw->modrm.reg, raw->rex.R, ENCODED_RSP) &&
                       is_register(raw->modrm.rm, raw->rex.B, ENCODED_RBP)
                   ? EFFECT_SETS_FRAME
                   : EFFECT_NONE;
    case ZYDIS_MNEMONIC_SUB:
        return names_stack && raw->imm[0].size ? EFFECT_GROWS_STACK : EFFECT_NONE;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_OR:
        if (!raw->imm[0].size)
            return EFFECT_NONE;
        if (!instruction->immediate)
            return EFFECT_FENCE;
        if (!names_stack || decoded->mnemonic == ZYDIS_MNEMONIC_OR)
            return EFFECT_NONE;
        instruction->immediate = -instruction->immediate;
        return EFFECT_GROWS_STACK;
    default:
        return EFFECT_NONE;
    }
}

bool instruction_decode(const uint8_t *bytes, size_t size_bytes, Instruction *instruction)
{
    ZydisDecodedInstruction decoded;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size_bytes, &decoded)))
        return false;
    *instruction = (Instruction){.size_bytes = decoded.length,
                                 .flow = flow_of(&decoded),
                                 .condition = decoded.opcode & 0xf,
                                 .modrm_offset = decoded.raw.modrm.offset,
                                 .immediate = decoded.raw.imm[0].value.s};
    if (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded.raw.modrm.mod != 3)
        read_memory_operand(&decoded, instruction);
    instruction->effect = effect_of(&decoded, instruction);
    return true;
}

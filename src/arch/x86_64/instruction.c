#include "arch/instruction.h"

#include <Zydis/Zydis.h>

#include "arch/stack_effect.h"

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

/* In the order of their encoding. */
static const uint8_t general_registers[] = {REGISTER_RAX, REGISTER_RCX, REGISTER_RDX, REGISTER_RBX,
                                            REGISTER_RSP, REGISTER_RBP, REGISTER_RSI, REGISTER_RDI,
                                            REGISTER_R8,  REGISTER_R9,  REGISTER_R10, REGISTER_R11,
                                            REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15};

static Register number_of(ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64
               ? general_registers[ZydisRegisterGetId(whole)]
               : REGISTER_COUNT;
}

static Register register_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value)
                                                        : REGISTER_COUNT;
}

/* The register to which the instruction adds a constant for its result; or REGISTER_COUNT. */
static Register find_sum(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands,
                         int64_t *amount)
{
    const ZydisDecodedOperand *source = &operands[1];
    if (mnemonic == ZYDIS_MNEMONIC_MOV)
        return register_of(source);
    if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.index == ZYDIS_REGISTER_NONE) {
        *amount = source->mem.disp.value;
        return number_of(source->mem.base);
    }
    if ((mnemonic != ZYDIS_MNEMONIC_ADD && mnemonic != ZYDIS_MNEMONIC_SUB) ||
        source->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return REGISTER_COUNT;
    *amount = mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s : -source->imm.value.s;
    return register_of(&operands[0]);
}

static StackChange change_of(const ZydisDecodedInstruction *decoded,
                             const ZydisDecodedOperand *operands, StackEffect *effect)
{
    Register first = decoded->operand_count_visible ? register_of(&operands[0]) : REGISTER_COUNT;
    effect->number = first;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_LEAVE)
        return CHANGE_LEAVE;
    if (decoded->meta.category == ZYDIS_CATEGORY_PUSH)
        return CHANGE_PUSH;
    if (decoded->meta.category == ZYDIS_CATEGORY_POP)
        return first == REGISTER_STACK ? CHANGE_LOSES_STACK : CHANGE_POP;
    if ((first != REGISTER_STACK && first != REGISTER_FRAME) ||
        !(operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        return CHANGE_NONE;
    Register source = find_sum(decoded->mnemonic, operands, &effect->amount);
    if (first == REGISTER_FRAME)
        return source == REGISTER_STACK ? CHANGE_FRAME_FROM_STACK : CHANGE_LOSES_FRAME;
    return source == REGISTER_STACK   ? CHANGE_STACK_BY
           : source == REGISTER_FRAME ? CHANGE_STACK_FROM_FRAME
                                      : CHANGE_LOSES_STACK;
}

bool stack_effect_decode(const uint8_t *bytes, size_t size_bytes, bool is_32_bit,
                         StackEffect *effect)
{
    ZydisDecoder full;
    ZydisDecoderInit(&full,
                     is_32_bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
                     is_32_bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&full, bytes, size_bytes, &decoded, operands)))
        return false;
    *effect = (StackEffect){.size_bytes = decoded.length,
                            .flow = flow_of(&decoded),
                            .is_padding = decoded.mnemonic == ZYDIS_MNEMONIC_NOP ||
                                          decoded.mnemonic == ZYDIS_MNEMONIC_INT3};
    if (decoded.mnemonic == ZYDIS_MNEMONIC_INT3)
        effect->flow = FLOW_STOP;
    if (effect->flow == FLOW_NEXT)
        effect->change = change_of(&decoded, operands, effect);
    else
        effect->amount = decoded.raw.imm[0].value.s;
    effect->jumps_through_variable = effect->flow == FLOW_INDIRECT_JUMP &&
                                     operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
                                     operands[0].mem.index == ZYDIS_REGISTER_NONE &&
                                     number_of(operands[0].mem.base) == REGISTER_COUNT;
    return true;
}

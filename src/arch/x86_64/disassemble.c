#include "arch/disassemble.h"

#include <Zydis/Zydis.h>
#include <stdbool.h>

typedef struct Parts {
    ZydisDecodedInstruction facts;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Parts;

static bool decode(const uint8_t *bytes, size_t size_bytes, Parts *parts)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes, size_bytes, &parts->facts, parts->operands));
}

InstructionText disassemble(const uint8_t *bytes, size_t size_bytes, uint64_t address)
{
    InstructionText result = {"(bad)"};
    Parts parts;
    if (!decode(bytes, size_bytes, &parts))
        return result;
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterFormatInstruction(&formatter, &parts.facts, parts.operands,
                                    parts.facts.operand_count_visible, result.text,
                                    sizeof result.text, address, NULL);
    return result;
}

/* CLASS_COUNT if it uses no vector or x87 register. */
static InstructionClass class_by_registers(const Parts *parts)
{
    InstructionClass found = CLASS_COUNT;
    for (int i = 0; i < parts->facts.operand_count; i++) {
        const ZydisDecodedOperand *operand = &parts->operands[i];
        bool is_scalar = operand->size <= 64 && operand->element_count == 1;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && is_scalar && found == CLASS_VECTOR &&
            parts->facts.meta.category == ZYDIS_CATEGORY_DATAXFER)
            return CLASS_FLOAT;
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        ZydisRegisterClass kind = ZydisRegisterGetClass(operand->reg.value);
        if (kind == ZYDIS_REGCLASS_YMM || kind == ZYDIS_REGCLASS_ZMM)
            return CLASS_VECTOR;
        if (kind == ZYDIS_REGCLASS_X87 || (kind == ZYDIS_REGCLASS_XMM && is_scalar))
            return CLASS_FLOAT;
        if (kind == ZYDIS_REGCLASS_XMM || kind == ZYDIS_REGCLASS_MMX || kind == ZYDIS_REGCLASS_MASK)
            found = CLASS_VECTOR;
    }
    return found;
}

InstructionClass instruction_class(const uint8_t *bytes, size_t size_bytes)
{
    Parts parts;
    if (!decode(bytes, size_bytes, &parts))
        return CLASS_OTHER;
    InstructionClass by_registers = class_by_registers(&parts);
    if (by_registers != CLASS_COUNT)
        return by_registers;
    switch (parts.facts.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return CLASS_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
        return CLASS_CALL;
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_POP:
    case ZYDIS_CATEGORY_STRINGOP:
        return CLASS_MOVE;
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_BMI1:
    case ZYDIS_CATEGORY_BMI2:
    case ZYDIS_CATEGORY_LZCNT:
    case ZYDIS_CATEGORY_ADOX_ADCX:
    case ZYDIS_CATEGORY_SEMAPHORE:
    case ZYDIS_CATEGORY_SSE: /* popcnt and crc32 */
        return CLASS_INTEGER;
    default:
        return parts.facts.mnemonic == ZYDIS_MNEMONIC_LEA ? CLASS_INTEGER : CLASS_OTHER;
    }
}

/* A load into the register of its own address walks a list. */
static bool only_loads(const Parts *parts)
{
    const ZydisDecodedOperand *to = &parts->operands[0], *from = &parts->operands[1];
    if (to->type != ZYDIS_OPERAND_TYPE_REGISTER || from->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return false;
    ZydisRegister whole =
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, to->reg.value);
    return whole != from->mem.base && whole != from->mem.index;
}

LoopSign instruction_loop_sign(const uint8_t *bytes, size_t size_bytes)
{
    Parts parts;
    if (!decode(bytes, size_bytes, &parts))
        return LOOP_WORKS;
    switch (parts.facts.mnemonic) {
    case ZYDIS_MNEMONIC_PAUSE:
        return LOOP_SPINS;
    case ZYDIS_MNEMONIC_XCHG:
    case ZYDIS_MNEMONIC_CMPXCHG:
        return parts.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY ? LOOP_SPINS : LOOP_WORKS;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSXD:
        return only_loads(&parts) ? LOOP_MAY_SPIN : LOOP_WORKS;
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_NOP:
        return LOOP_MAY_SPIN;
    default:
        return parts.facts.meta.category == ZYDIS_CATEGORY_COND_BR ? LOOP_MAY_SPIN : LOOP_WORKS;
    }
}

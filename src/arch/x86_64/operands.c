#include "arch/x86_64/operands.h"

#define REPEAT_PREFIXES (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)

int general_register_number(ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole) : -1;
}

bool decoded_repeats(const Decoded *decoded)
{
    return decoded->facts.meta.category == ZYDIS_CATEGORY_STRINGOP &&
           decoded->facts.attributes & REPEAT_PREFIXES;
}

static unsigned register_bytes(ZydisRegister name)
{
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name) / 8;
}

/* Returns the number of the first. */
static unsigned add_values(Operands *operands, unsigned count)
{
    operands->translation->row.value_count += count;
    return operands->translation->row.value_count - count + 1;
}

static unsigned store_register(Operands *operands, unsigned number)
{
    unsigned value = add_values(operands, 1);
    emit_save(operands->code, number, VALUE_SLOT(value));
    return value;
}

Known operands_register(Operands *operands, unsigned number)
{
    Known *known = &operands->known[number];
    if (!known->value)
        *known = (Known){store_register(operands, number), 0};
    return *known;
}

static unsigned store_vector(Operands *operands, ZydisRegister name)
{
    unsigned id = (uint8_t)ZydisRegisterGetId(name), size_bytes = register_bytes(name);
    unsigned value = add_values(operands, size_bytes / 8), length = size_bytes / 32;
    if (id >= 16 || size_bytes == 64) /* vmovdqu64 */
        EMIT(operands->code, 0x62, (id & 8 ? 0 : 0x80) | (id & 16 ? 0 : 0x10) | 0x61, 0xfe,
             length << 5 | 8, 0x7f);
    else /* vmovdqu */
        EMIT(operands->code, 0xc5, (id & 8 ? 0 : 0x80) | length << 2 | 0x7a, 0x7f);
    emit_slot_operand(operands->code, id, VALUE_SLOT(value));
    return value;
}

static unsigned store_mask_register(Operands *operands, ZydisRegister name, int64_t bit_count)
{
    unsigned value = add_values(operands, 1);
    if (bit_count > 16) /* kmovq, which a processor has if it has such wide masks */
        EMIT(operands->code, 0xc4, 0xe1, 0xf8, 0x91);
    else /* kmovw */
        EMIT(operands->code, 0xc5, 0xf8, 0x91);
    emit_slot_operand(operands->code, ZydisRegisterGetId(name), VALUE_SLOT(value));
    return value;
}

/* AVX2's masks are the sign bits of a vector's elements. */
static unsigned store_sign_bits(Operands *operands, ZydisRegister name, int64_t element_bytes,
                                Landmark before)
{
    CodeBuffer *code = operands->code;
    unsigned id = (uint8_t)ZydisRegisterGetId(name);
    emit_save(code, RAX, SLOT(borrowed.rax));
    emit_landmark(code, before, SAVED_RAX);
    EMIT(code, 0xc4, id & 8 ? 0xc1 : 0xe1, /* vmovmskps or vmovmskpd, to %eax */
         0x78 | register_bytes(name) / 32 << 2 | (element_bytes == 8), 0x50, 0xc0 | (id & 7));
    unsigned value = store_register(operands, RAX);
    emit_load(code, RAX, SLOT(borrowed.rax));
    emit_landmark(code, before, 0);
    return value;
}

static ZydisRegister first_vector(const Decoded *decoded)
{
    for (int i = 0; i < decoded->facts.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            register_bytes(operand->reg.value) >= 16)
            return operand->reg.value;
    }
    return ZYDIS_REGISTER_XMM0;
}

static void describe_gather(Operands *operands, const Decoded *decoded,
                            const ZydisDecodedOperand *operand, Landmark before, OperandRow *row)
{
    unsigned index_bytes = decoded->facts.opcode & 1 ? 8 : 4;
    row->kind = index_bytes == 8 ? OPERAND_GATHER_64 : OPERAND_GATHER_32;
    row->count = MIN(register_bytes(operand->mem.index) / index_bytes,
                     register_bytes(first_vector(decoded)) / row->size_bytes);
    row->index = store_vector(operands, operand->mem.index);
    row->mask =
        decoded->facts.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX
            ? store_sign_bits(operands, decoded->operands[2].reg.value, row->size_bytes, before)
            : store_mask_register(operands, decoded->facts.avx.mask.reg, row->count);
}

/* Permutations and the like read their whole operand, whatever the mask. */
static bool mask_limits_access(const Decoded *decoded, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedInstruction *facts = &decoded->facts;
    if (facts->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX ||
        facts->avx.mask.reg == ZYDIS_REGISTER_K0 || facts->avx.broadcast.mode)
        return false;
    switch (facts->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1NF:
    case ZYDIS_EXCEPTION_CLASS_E2NF:
    case ZYDIS_EXCEPTION_CLASS_E3NF:
    case ZYDIS_EXCEPTION_CLASS_E4NF:
    case ZYDIS_EXCEPTION_CLASS_E5NF:
    case ZYDIS_EXCEPTION_CLASS_E6NF:
    case ZYDIS_EXCEPTION_CLASS_E9NF:
    case ZYDIS_EXCEPTION_CLASS_E10NF:
    case ZYDIS_EXCEPTION_CLASS_E11NF:
        return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    default:
        return true;
    }
}

static void describe_mask(Operands *operands, const Decoded *decoded,
                          const ZydisDecodedOperand *operand, Landmark before, OperandRow *row)
{
    ZydisMnemonic mnemonic = decoded->facts.mnemonic;
    ZydisInstructionCategory category = decoded->facts.meta.category;
    bool by_signs = mnemonic == ZYDIS_MNEMONIC_VMASKMOVPS ||
                    mnemonic == ZYDIS_MNEMONIC_VMASKMOVPD ||
                    mnemonic == ZYDIS_MNEMONIC_VPMASKMOVD || mnemonic == ZYDIS_MNEMONIC_VPMASKMOVQ;
    if (!by_signs && !mask_limits_access(decoded, operand))
        return;
    bool packs = category == ZYDIS_CATEGORY_COMPRESS || category == ZYDIS_CATEGORY_EXPAND;
    row->kind = packs ? OPERAND_PACKED : OPERAND_MASKED;
    row->count = MAX(operand->element_count, 1);
    row->size_bytes /= row->count;
    row->mask = by_signs ? store_sign_bits(operands, decoded->operands[1].reg.value,
                                           row->size_bytes, before)
                         : store_mask_register(operands, decoded->facts.avx.mask.reg, row->count);
}

/* Both ends of a string are stored as they are, since translate_undo compares them. */
static void describe_string(Operands *operands, const ZydisDecodedOperand *operand, OperandRow *row)
{
    Translation *translation = operands->translation;
    unsigned number = general_register_number(operand->mem.base);
    translation->string_registers[translation->string_register_count++] = number;
    row->kind = OPERAND_STRING;
    row->base = store_register(operands, number);
}

/* A few instructions choose an element by a register that is no part of their address. */
static void describe_choice(Operands *operands, const Decoded *decoded, OperandRow *row)
{
    const ZydisDecodedOperand *bit = &decoded->operands[1];
    switch (decoded->facts.mnemonic) {
    case ZYDIS_MNEMONIC_XLAT:
        row->kind = OPERAND_TABLE;
        row->mask = store_register(operands, RAX);
        break;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
        if (bit->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            row->kind = OPERAND_BIT;
            row->mask = store_register(operands, general_register_number(bit->reg.value));
        }
        break;
    default:
        break;
    }
}

/* What the stack pointer has moved by when an operand that is based on it is used. */
static int64_t stack_adjustment(const Decoded *decoded, const ZydisDecodedOperand *operand)
{
    bool hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    if (operand->mem.base != ZYDIS_REGISTER_RSP)
        return 0;
    if (hidden && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        return -(operand->size / 8);
    return !hidden && decoded->facts.mnemonic == ZYDIS_MNEMONIC_POP ? operand->size / 8 : 0;
}

static void describe_address(Operands *operands, const Decoded *decoded,
                             const ZydisDecodedOperand *operand, OperandRow *row)
{
    uint64_t displacement = operand->mem.disp.value + stack_adjustment(decoded, operand);
    int base = general_register_number(operand->mem.base);
    int index = general_register_number(operand->mem.index);
    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        displacement += decoded->address + decoded->facts.length;
    if (base >= 0) {
        Known known = operands_register(operands, base);
        row->base = known.value;
        displacement += known.offset;
    }
    if (index >= 0 && decoded->facts.mnemonic != ZYDIS_MNEMONIC_XLAT) {
        Known known = operands_register(operands, index);
        row->index = known.value;
        displacement += (uint64_t)known.offset * operand->mem.scale;
    }
    row->scale = operand->mem.scale;
    row->displacement += (int64_t)displacement;
}

static bool only_hints(const ZydisDecodedInstruction *facts)
{
    ZydisInstructionCategory category = facts->meta.category;
    return category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_WIDENOP ||
           category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_PREFETCHWT1 ||
           category == ZYDIS_CATEGORY_CLFLUSHOPT || category == ZYDIS_CATEGORY_CLWB ||
           category == ZYDIS_CATEGORY_CLDEMOTE || facts->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
}

static OperandRow describe(Operands *operands, const Decoded *decoded,
                           const ZydisDecodedOperand *operand, Landmark before)
{
    const TranslationRequest *request = operands->request;
    ZydisRegister segment = operand->mem.segment;
    OperandRow row = {
        .instruction = before.done,
        .size_bytes = MAX(operand->size / 8, 1),
        .displacement = (int64_t)(segment == ZYDIS_REGISTER_FS   ? request->thread_pointer
                                  : segment == ZYDIS_REGISTER_GS ? request->second_thread_pointer
                                                                 : 0),
        .is_short = decoded->facts.address_width == 32 && operand->mem.base != ZYDIS_REGISTER_RSP};
    if (decoded_repeats(decoded)) {
        describe_string(operands, operand, &row);
        return row;
    }
    describe_address(operands, decoded, operand, &row);
    describe_choice(operands, decoded, &row);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
        describe_gather(operands, decoded, operand, before, &row);
    else
        describe_mask(operands, decoded, operand, before, &row);
    return row;
}

void operands_describe(Operands *operands, const Decoded *decoded, Landmark before)
{
    OperandRow writes[INSTRUCTION_OPERAND_LIMIT];
    size_t write_count = 0;
    int64_t *count = &operands->translation->row.operand_count;
    for (int i = 0; i < decoded->facts.operand_count && !only_hints(&decoded->facts); i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            (operand->mem.type != ZYDIS_MEMOP_TYPE_MEM &&
             operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB))
            continue;
        OperandRow row = describe(operands, decoded, operand, before);
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
            operands->rows[(*count)++] = row;
        row.is_write = true;
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            writes[write_count++] = row;
    }
    for (size_t i = 0; i < write_count; i++)
        operands->rows[(*count)++] = writes[i];
}

void operands_finish_string(Operands *operands)
{
    Translation *translation = operands->translation;
    for (int i = 0; i < translation->string_register_count; i++)
        store_register(operands, translation->string_registers[i]);
    for (int64_t i = 0; i < translation->row.operand_count; i++)
        if (operands->rows[i].kind == OPERAND_STRING)
            operands->rows[i].index = operands->rows[i].base + translation->string_register_count;
}

static Known moved(const Operands *operands, ZydisRegister name, int64_t distance)
{
    if (ZydisRegisterGetClass(name) != ZYDIS_REGCLASS_GPR64)
        return (Known){0};
    Known known = operands->known[ZydisRegisterGetId(name)];
    return (Known){known.value, known.offset + distance};
}

/* What is known of the first operand afterwards, if that is a whole register. */
static Known result_of(const Operands *operands, const Decoded *decoded)
{
    const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->facts.mnemonic;
    if (decoded->facts.operand_count_visible != 2 || to->type != ZYDIS_OPERAND_TYPE_REGISTER ||
        ZydisRegisterGetClass(to->reg.value) != ZYDIS_REGCLASS_GPR64)
        return (Known){0};
    if (mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return moved(operands, from->reg.value, 0);
    if (mnemonic == ZYDIS_MNEMONIC_LEA && !from->mem.index)
        return moved(operands, from->mem.base, from->mem.disp.value);
    if (mnemonic == ZYDIS_MNEMONIC_ADD && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return moved(operands, to->reg.value, from->imm.value.s);
    if (mnemonic == ZYDIS_MNEMONIC_SUB && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return moved(operands, to->reg.value, -from->imm.value.s);
    return (Known){0};
}

static Known stack_pointer_after(const Operands *operands, const Decoded *decoded)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    int size_bytes = decoded->facts.operand_width / 8;
    bool names_itself = first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                        general_register_number(first->reg.value) == RSP;
    if (decoded->facts.mnemonic == ZYDIS_MNEMONIC_PUSH)
        return moved(operands, ZYDIS_REGISTER_RSP, -size_bytes);
    if (decoded->facts.mnemonic == ZYDIS_MNEMONIC_POP && !names_itself)
        return moved(operands, ZYDIS_REGISTER_RSP, size_bytes);
    return (Known){0};
}

void operands_step(Operands *operands, const Decoded *decoded)
{
    Known result = result_of(operands, decoded), stack = stack_pointer_after(operands, decoded);
    for (int i = 0; i < decoded->facts.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        bool changes = operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                       operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        int number = changes ? general_register_number(operand->reg.value) : -1;
        if (number >= 0)
            operands->known[number] = i == 0 ? result : (Known){0};
    }
    if (stack.value)
        operands->known[RSP] = stack;
    /* Not all of these list their pointers among their operands. */
    if (decoded->facts.meta.category == ZYDIS_CATEGORY_STRINGOP)
        operands->known[RSI] = operands->known[RDI] = (Known){0};
}

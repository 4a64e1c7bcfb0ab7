/* A block's copy is its instructions, each after the stores of the values that it needs, and then
 * for each way out:
 *
 *     save %rcx and %rax; append the word and the values to the log; advance the cursor
 *     if the log is full, ask
 *     restore them and jump to the next block; or, still borrowed, jump through the table
 *
 * Values wait in slots until then, so no register is borrowed while the title's instructions run.
 */
#include "arch/x86_64/translate.h"

#include "arch/x86_64/operands.h"

G_STATIC_ASSERT(BLOCK_VALUE_LIMIT == TRACER_VALUE_LIMIT);

typedef struct Builder {
    CodeBuffer *code;
    Translation *translation;
    Operands operands;
    ZydisDecoder decoder;
} Builder;

static const ZydisDecodedOperand *rip_relative_operand(const Decoded *decoded)
{
    for (int i = 0; i < decoded->facts.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP))
            return operand;
    }
    return NULL;
}

static uint64_t end_of(const Decoded *decoded)
{
    return decoded->address + decoded->facts.length;
}

static bool uses_register(const Decoded *decoded, int number)
{
    for (int i = 0; i < decoded->facts.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            general_register_number(operand->reg.value) == number)
            return true;
    }
    return false;
}

/* Rewrites distance(%rip) as the same distance from a register that the instruction does not use,
 * and returns that. The prefixes decide which half of the registers it is in. */
static int replace_rip(Builder *builder, const Decoded *decoded, uint8_t *bytes)
{
    ptrdiff_t place = rip_relative_operand(decoded) - decoded->operands;
    uint8_t *modrm = &bytes[decoded->facts.raw.modrm.offset];
    for (int low_bits = RDI;; low_bits--) {
        Decoded changed;
        *modrm = 0x80 | (*modrm & 0x38) | low_bits;
        ZydisDecoderDecodeFull(&builder->decoder, bytes, decoded->facts.length, &changed.facts,
                               changed.operands);
        int number = general_register_number(changed.operands[place].mem.base);
        if (low_bits == RBP || !uses_register(decoded, number))
            return number;
    }
}

static void copy_instruction(Builder *builder, const Decoded *decoded, Landmark before,
                             Landmark after)
{
    CodeBuffer *code = builder->code;
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    memcpy(bytes, decoded->bytes, decoded->facts.length);
    if (!rip_relative_operand(decoded)) {
        emit_bytes(code, bytes, decoded->facts.length);
        return;
    }
    int spare = before.spare_register = after.spare_register = replace_rip(builder, decoded, bytes);
    emit_save(code, spare, SLOT(borrowed.spare));
    emit_landmark(code, before, SAVED_SPARE);
    emit_constant(code, spare, end_of(decoded));
    emit_bytes(code, bytes, decoded->facts.length);
    emit_landmark(code, after, SAVED_SPARE);
    emit_load(code, spare, SLOT(borrowed.spare));
}

/* Leaves %rcx zero if the log is full. Returns the landmark that then holds. */
static Landmark emit_record(Builder *builder, Landmark at)
{
    CodeBuffer *code = builder->code;
    uint32_t value_count = builder->translation->row.value_count;
    emit_landmark(code, at, 0);
    if (value_count && !(at.flags & SAVED_RAX)) {
        emit_save(code, RAX, SLOT(borrowed.rax));
        at.flags |= SAVED_RAX;
    }
    emit_save(code, RCX, SLOT(borrowed.rcx));
    at.flags |= SAVED_RCX;
    emit_landmark(code, at, 0);

    emit_load(code, RCX, SLOT(cursor));
    EMIT(code, 0xc7, 0x01); /* movl $word, (%rcx) */
    emit_32(code, builder->operands.request->number * 2 + !!(at.flags & BRANCH_TAKEN));
    for (uint32_t i = 0; i < value_count; i++) {
        emit_load(code, RAX, VALUE_SLOT(i + 1));
        EMIT(code, 0x48, 0x89, 0x81); /* mov %rax, distance(%rcx) */
        emit_32(code, 4 + 8 * i);
    }
    EMIT(code, 0x48, 0x8d, 0x89); /* lea distance(%rcx), %rcx */
    emit_32(code, 4 + 8 * value_count);
    emit_save(code, RCX, SLOT(cursor));
    at.flags |= LOGGED;
    emit_landmark(code, at, 0);
    EMIT(code, 0x0f, 0xc9, 0x0f, 0xb6, 0xcd); /* bswap %ecx; movzbl %ch, %ecx */
    return at;
}

/* Writes a jrcxz, whose end is returned for land_short_jump. */
static uint32_t emit_short_jump_if_full(CodeBuffer *code)
{
    EMIT(code, 0xe3, 0);
    return code->offset;
}

static void land_short_jump(CodeBuffer *code, uint32_t jump_end)
{
    code->memory[jump_end - 1] = code->offset - jump_end;
}

static void emit_direct_exit(Builder *builder, Landmark at)
{
    CodeBuffer *code = builder->code;
    Translation *translation = builder->translation;
    at = emit_record(builder, at);
    uint32_t if_full = emit_short_jump_if_full(code);
    emit_load(code, RCX, SLOT(borrowed.rcx));
    if (at.flags & SAVED_RAX)
        emit_load(code, RAX, SLOT(borrowed.rax));
    translation->edges[translation->edge_count++] = (BlockEdge){at.pc, code->offset};
    emit_jump(code, code->offset + JUMP_BYTES);

    land_short_jump(code, if_full);
    if (!(at.flags & SAVED_RAX))
        emit_save(code, RAX, SLOT(borrowed.rax));
    emit_landmark(code, at, SAVED_RAX);
    emit_constant(code, RAX, at.pc);
    emit_save(code, RAX, SLOT(target));
    emit_jump(code, code->ask_offset);
}

static void emit_indirect_exit(Builder *builder, Landmark at)
{
    CodeBuffer *code = builder->code;
    at.flags |= SAVED_RAX | GOING_TO_TARGET;
    emit_record(builder, at);
    uint32_t if_full = emit_short_jump_if_full(code);
    EMIT(code, 0x0f, 0xb7); /* movzwl */
    emit_slot_operand(code, RCX, SLOT(target));
    EMIT(code, 0x48, 0x8d); /* lea */
    emit_slot_operand(code, RAX, offsetof(TracerMemory, table));
    EMIT(code, 0xff, 0x24, 0xc8); /* jmp *(%rax,%rcx,8) */
    land_short_jump(code, if_full);
    emit_jump(code, code->ask_offset);
}

/* Loads the operand of an indirect jump or call into %rax, with the bytes that address it. */
static void emit_load_of_target(CodeBuffer *code, const Decoded *decoded)
{
    const ZydisDecodedInstruction *facts = &decoded->facts;
    bool from_rip = rip_relative_operand(decoded);
    const uint8_t *modrm = decoded->bytes + facts->raw.modrm.offset;
    if (from_rip)
        emit_constant(code, RAX, end_of(decoded));
    if (facts->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS))
        EMIT(code, facts->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS ? 0x64 : 0x65);
    if (facts->address_width == 32)
        EMIT(code, 0x67);
    if (from_rip)
        EMIT(code, 0x48, 0x8b, 0x80);
    else
        EMIT(code, 0x48 | facts->raw.rex.X << 1 | facts->raw.rex.B, 0x8b, *modrm & 0xc7);
    emit_bytes(code, modrm + 1, decoded->bytes + facts->length - (modrm + 1));
}

static void note_stack_pointer(Builder *builder, BlockExit exit, int64_t moves_by)
{
    Known known = operands_register(&builder->operands, RSP);
    BlockRow *row = &builder->translation->row;
    row->exit = exit;
    row->stack_value = known.value;
    row->stack_offset = known.offset + moves_by;
}

static uint64_t direct_target(const Decoded *decoded)
{
    return end_of(decoded) + decoded->operands[0].imm.value.s;
}

static void emit_branch(Builder *builder, const Decoded *decoded, Landmark after)
{
    CodeBuffer *code = builder->code;
    Landmark taken = {.pc = direct_target(decoded), .done = after.done, .flags = BRANCH_TAKEN};
    uint8_t opcode = decoded->facts.opcode;
    builder->translation->row.exit = EXIT_BRANCH;
    if (opcode >= 0xe0) { /* loop and jrcxz have no long form */
        emit_bytes(code, decoded->bytes, decoded->facts.length - 1);
        EMIT(code, 2);
        emit_landmark(code, after, 0);
        EMIT(code, 0xeb, JUMP_BYTES);
        emit_landmark(code, taken, 0);
        EMIT(code, 0xe9);
    } else {
        EMIT(code, 0x0f, 0x80 | (opcode & 15));
    }
    CodeBuffer jump = *code;
    emit_32(code, 0);
    emit_direct_exit(builder, after);
    emit_distance(&jump, code->offset);
    emit_direct_exit(builder, taken);
}

static void emit_jump_or_call(Builder *builder, const Decoded *decoded, Landmark before,
                              Landmark after)
{
    CodeBuffer *code = builder->code;
    bool calls = decoded->facts.mnemonic == ZYDIS_MNEMONIC_CALL;
    bool is_direct = decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (calls || !is_direct) {
        note_stack_pointer(builder, calls ? EXIT_CALL : EXIT_INDIRECT_JUMP, calls ? -8 : 0);
        emit_save(code, RAX, SLOT(borrowed.rax));
        emit_landmark(code, before, SAVED_RAX);
        after.flags |= SAVED_RAX;
    }
    if (!is_direct) {
        emit_load_of_target(code, decoded);
        emit_save(code, RAX, SLOT(target));
    }
    if (calls) {
        emit_constant(code, RAX, end_of(decoded));
        EMIT(code, 0x50); /* push %rax */
    }
    if (is_direct) {
        after.pc = direct_target(decoded);
        emit_direct_exit(builder, after);
    } else {
        emit_indirect_exit(builder, after);
    }
}

static void emit_return(Builder *builder, const Decoded *decoded, Landmark before, Landmark after)
{
    CodeBuffer *code = builder->code;
    uint32_t popped_bytes =
        8 + (decoded->facts.operand_count_visible ? decoded->operands[0].imm.value.u : 0);
    note_stack_pointer(builder, EXIT_RETURN, popped_bytes);
    emit_save(code, RAX, SLOT(borrowed.rax));
    emit_landmark(code, before, SAVED_RAX);
    EMIT(code, 0x48, 0x8b, 0x04, 0x24); /* mov (%rsp), %rax */
    emit_save(code, RAX, SLOT(target));
    EMIT(code, 0x48, 0x8d, 0xa4, 0x24); /* lea distance(%rsp), %rsp */
    emit_32(code, popped_bytes);
    emit_indirect_exit(builder, after);
}

/* The recorder moves the thread to the original code as it enters the kernel, so a child or a
 * signal's frame never sees the copy. What follows the call is for when there is no recorder. */
static void emit_system_call(CodeBuffer *code, Landmark after)
{
    EMIT(code, 0x0f, 0x05);
    emit_landmark(code, after, 0);
    emit_constant(code, RCX, after.pc);
    EMIT(code, 0xff, 0xe1); /* jmp *%rcx */
}

/* Returns whether the block ends with it. */
static bool translate_instruction(Builder *builder, const Decoded *decoded, Landmark before)
{
    CodeBuffer *code = builder->code;
    Landmark after = {.pc = end_of(decoded), .done = before.done + 1};
    ZydisInstructionCategory category = decoded->facts.meta.category;
    emit_landmark(code, before, 0);
    operands_describe(&builder->operands, decoded, before);
    if (decoded_repeats(decoded)) {
        emit_landmark(code, before, IN_STRING);
        copy_instruction(builder, decoded, before, after);
        emit_landmark(code, after, IN_STRING);
        operands_finish_string(&builder->operands);
        emit_direct_exit(builder, after);
    } else if (category == ZYDIS_CATEGORY_COND_BR) {
        emit_branch(builder, decoded, after);
    } else if (category == ZYDIS_CATEGORY_UNCOND_BR || category == ZYDIS_CATEGORY_CALL) {
        emit_jump_or_call(builder, decoded, before, after);
    } else if (category == ZYDIS_CATEGORY_RET) {
        emit_return(builder, decoded, before, after);
    } else if (category == ZYDIS_CATEGORY_SYSCALL) {
        emit_system_call(code, after);
    } else {
        copy_instruction(builder, decoded, before, after);
        operands_step(&builder->operands, decoded);
        return false;
    }
    return true;
}

static const char *refusal(const Decoded *decoded)
{
    const ZydisDecodedInstruction *facts = &decoded->facts;
    switch (facts->mnemonic) {
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_XEND:
    case ZYDIS_MNEMONIC_XABORT:
        return "it uses hardware transactions";
    case ZYDIS_MNEMONIC_WRFSBASE:
    case ZYDIS_MNEMONIC_WRGSBASE:
        return "it moves the thread's local storage";
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_SYSENTER:
        return "it enters the kernel as 32-bit code does";
    default:
        break;
    }
    bool returns_oddly =
        facts->meta.category == ZYDIS_CATEGORY_RET && facts->mnemonic != ZYDIS_MNEMONIC_RET;
    return returns_oddly || facts->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? "it is a far jump"
                                                                             : NULL;
}

static const char *decode(Builder *builder, size_t start, Decoded *decoded)
{
    const TranslationRequest *request = builder->operands.request;
    decoded->address = request->address + start;
    decoded->bytes = request->bytes + start;
    size_t size_bytes = MIN(request->size_bytes, BLOCK_LIMIT_BYTES) - start;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&builder->decoder, decoded->bytes, size_bytes,
                                             &decoded->facts, decoded->operands)))
        return "it is no instruction that Tickscope knows";
    return refusal(decoded);
}

static bool has_room(const BlockRow *row)
{
    return row->instruction_count < BLOCK_INSTRUCTION_LIMIT &&
           row->value_count + INSTRUCTION_VALUE_LIMIT <= BLOCK_VALUE_LIMIT;
}

const char *translate_block(CodeBuffer *code, const TranslationRequest *request,
                            Translation *translation)
{
    *translation = (Translation){.address = request->address, .offset = code->offset};
    Builder builder = {code, translation, {code, request, translation, {{0}}, {{0}}}, {0}};
    ZydisDecoderInit(&builder.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    BlockRow *row = &translation->row;
    size_t size_bytes = 0;
    for (bool ended = false; !ended;) {
        Decoded decoded;
        Landmark here = {.pc = request->address + size_bytes, .done = row->instruction_count};
        const char *reason = decode(&builder, size_bytes, &decoded);
        if (reason && row->instruction_count == 0)
            return reason;
        if (reason || !has_room(row)) {
            emit_direct_exit(&builder, here);
            break;
        }
        ended = translate_instruction(&builder, &decoded, here);
        size_bytes += decoded.facts.length;
        translation->starts[++row->instruction_count] = size_bytes;
    }
    memcpy(translation->bytes, request->bytes, size_bytes);
    translation->operands =
        g_memdup2(builder.operands.rows, row->operand_count * sizeof(OperandRow));
    if (request->may_change)
        translation->offset = emit_check(code, translation);
    return NULL;
}

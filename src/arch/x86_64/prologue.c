#include "arch/prologue.h"

#include <glib.h>

#include "arch/instruction.h"
#include "arch/x86_64/patterns.h"
#include "arch/x86_64/registers.h"

#define JUMP_BYTES 5
#define BRANCH_BYTES 6
#define PUSH_BYTES 6

/* FF /2 calls, and FF /4 jumps. */
#define MODRM_CALL_TO_JUMP ((2 ^ 4) << 3)

typedef struct MovedCode {
    size_t count;
    Instruction instructions[PROLOGUE_INSTRUCTION_LIMIT];
} MovedCode;

/* A call becomes
 *     push [rip + n]    its own return address, or a throw through it would find no unwind rules
 *     jmp target
 *     .quad return address */
static size_t relocated_size(const Instruction *instruction)
{
    switch (instruction->flow) {
    case FLOW_BRANCH:
        return BRANCH_BYTES;
    case FLOW_JUMP:
        return JUMP_BYTES;
    case FLOW_CALL:
        return PUSH_BYTES + JUMP_BYTES + WORD_BYTES;
    case FLOW_INDIRECT_CALL:
        return PUSH_BYTES + instruction->size_bytes + WORD_BYTES;
    default:
        return instruction->size_bytes;
    }
}

static bool needs_jump_back(const MovedCode *moved)
{
    const Instruction *last = &moved->instructions[moved->count - 1];
    return !instruction_ends_flow(last) && !instruction_calls(last);
}

/* Decodes whole instructions, until they take `least_bytes`. Returns how many they take, or 0. */
static size_t decode_moved(const uint8_t *bytes, size_t size_bytes, size_t least_bytes,
                           MovedCode *moved)
{
    size_t at = 0;
    for (moved->count = 0; at < least_bytes; at += moved->instructions[moved->count++].size_bytes) {
        if (moved->count == PROLOGUE_INSTRUCTION_LIMIT ||
            !instruction_decode(bytes + at, size_bytes - at, &moved->instructions[moved->count]))
            return 0;
    }
    return at;
}

static bool starts_instruction(const MovedCode *moved, int64_t offset)
{
    for (size_t i = 0; i < moved->count && offset > 0; i++)
        offset -= moved->instructions[i].size_bytes;
    return offset == 0;
}

/* `end` is where the instruction ends, and `size_bytes` where all that move do. */
static const char *why_unmovable(const MovedCode *moved, const Instruction *instruction, size_t end,
                                 size_t size_bytes)
{
    int64_t target = (int64_t)end + instruction->immediate;
    if (instruction->flow == FLOW_KERNEL)
        return "its first instructions enter the kernel";
    if (instruction->flow == FLOW_ODD_BRANCH)
        return "its first instructions have a branch that cannot be moved";
    if (instruction_calls(instruction) && end < size_bytes)
        return "a call in its first instructions would return into the patch";
    if (instruction->flow == FLOW_INDIRECT_CALL && instruction->base == BASE_STACK)
        return "its first instructions call through the stack";
    if (instruction_has_target(instruction) && target > 0 && target < (int64_t)size_bytes &&
        !starts_instruction(moved, target))
        return "it branches into the middle of an instruction";
    return NULL;
}

static bool is_padded(const uint8_t *bytes, size_t at, size_t readable_bytes)
{
    for (Instruction filler; at < PATCH_BYTES; at += filler.size_bytes) {
        if (!instruction_decode(bytes + at, readable_bytes - at, &filler) ||
            filler.effect != EFFECT_PADDING)
            return false;
    }
    return true;
}

const char *prologue_plan(const CodeBytes *code, size_t loop_bytes, Prologue *prologue)
{
    static const char long_loop[] = "a loop that cannot be moved starts in its first five bytes";
    size_t offset = code->function_bytes > 4 ? code_endbr_size(code->bytes) : 0;
    const uint8_t *bytes = code->bytes + offset;
    size_t own_bytes = code->function_bytes - offset;
    size_t least_bytes = MAX(MIN(PATCH_BYTES, own_bytes), loop_bytes ? loop_bytes - offset : 0);
    MovedCode moved;
    size_t size_bytes = decode_moved(bytes, own_bytes, least_bytes, &moved);
    if (!size_bytes || size_bytes > PROLOGUE_LIMIT_BYTES)
        return loop_bytes ? long_loop : "its first instructions cannot be decoded";
    if (size_bytes < PATCH_BYTES && (!instruction_ends_flow(&moved.instructions[moved.count - 1]) ||
                                     !is_padded(bytes, size_bytes, code->readable_bytes - offset)))
        return "it is under five bytes long, with no padding after it";

    size_t relocated_bytes = needs_jump_back(&moved) ? JUMP_BYTES : 0;
    for (size_t i = 0, end = 0; i < moved.count; i++) {
        const Instruction *instruction = &moved.instructions[i];
        end += instruction->size_bytes;
        const char *reason = why_unmovable(&moved, instruction, end, size_bytes);
        if (reason)
            return loop_bytes ? long_loop : reason;
        relocated_bytes += relocated_size(instruction);
    }
    if (relocated_bytes > RELOCATED_LIMIT_BYTES)
        return long_loop;
    *prologue = (Prologue){bytes, offset, size_bytes, relocated_bytes};
    return NULL;
}

static void lay_out(const MovedCode *moved, Relocation *relocation)
{
    RelocatedStep *step = relocation->steps;
    RelocatedStep next = {0};
    for (size_t i = 0; i < moved->count; i++) {
        const Instruction *instruction = &moved->instructions[i];
        *step++ = next;
        if (instruction_calls(instruction))
            *step++ = (RelocatedStep){next.relocated_offset + PUSH_BYTES, next.original_offset,
                                      WORD_BYTES};
        next.relocated_offset += relocated_size(instruction);
        next.original_offset += instruction->size_bytes;
    }
    if (needs_jump_back(moved))
        *step++ = next;
    relocation->step_count = step - relocation->steps;
}

/* The new address of a moved instruction; 0 if none starts at `address`. */
static uint64_t find_moved(const Relocation *relocation, uint64_t address)
{
    for (size_t i = 0; i < relocation->step_count; i++) {
        const RelocatedStep *step = &relocation->steps[i];
        if (relocation->patch_address + step->original_offset == address)
            return relocation->destination + step->relocated_offset;
    }
    return 0;
}

typedef struct Emitter {
    Relocation *relocation;
    bool is_out_of_reach;
} Emitter;

static uint8_t *emit(Emitter *emitter, const void *bytes, size_t size_bytes)
{
    uint8_t *start = emitter->relocation->code + emitter->relocation->size_bytes;
    emitter->relocation->size_bytes += size_bytes;
    return memcpy(start, bytes, size_bytes);
}

/* Points a 32-bit field of the instruction last emitted at `target`. */
static void aim(Emitter *emitter, uint8_t *field, uint64_t target)
{
    const Relocation *relocation = emitter->relocation;
    int64_t distance = (int64_t)(target - (relocation->destination + relocation->size_bytes));
    int32_t narrow = (int32_t)distance;
    emitter->is_out_of_reach |= narrow != distance;
    memcpy(field, &narrow, sizeof narrow);
}

static void emit_jump(Emitter *emitter, uint64_t target)
{
    aim(emitter, emit(emitter, (uint8_t[JUMP_BYTES]){0xe9}, JUMP_BYTES) + 1, target);
}

/* `end` is the original address past the instruction. */
static uint8_t *emit_copy(Emitter *emitter, const Instruction *instruction, const uint8_t *bytes,
                          uint64_t end)
{
    uint8_t *copy = emit(emitter, bytes, instruction->size_bytes);
    if (instruction->base == BASE_PC)
        aim(emitter, copy + instruction->displacement_offset, end + instruction->displacement);
    return copy;
}

static void emit_call(Emitter *emitter, const Instruction *call, const uint8_t *bytes, uint64_t end)
{
    uint8_t jump_bytes = call->flow == FLOW_CALL ? JUMP_BYTES : call->size_bytes;
    emit(emitter, (uint8_t[PUSH_BYTES]){0xff, 0x35, jump_bytes}, PUSH_BYTES);
    if (call->flow == FLOW_CALL)
        emit_jump(emitter, end + call->immediate);
    else
        emit_copy(emitter, call, bytes, end)[call->modrm_offset] ^= MODRM_CALL_TO_JUMP;
    emit(emitter, &end, WORD_BYTES);
}

static void emit_branch(Emitter *emitter, const Instruction *branch, uint64_t end)
{
    uint64_t target = end + branch->immediate;
    uint64_t moved_target = find_moved(emitter->relocation, target);
    target = moved_target ? moved_target : target;
    if (branch->flow == FLOW_JUMP) {
        emit_jump(emitter, target);
        return;
    }
    uint8_t code[BRANCH_BYTES] = {0x0f, 0x80 | branch->condition};
    aim(emitter, emit(emitter, code, BRANCH_BYTES) + 2, target);
}

bool prologue_relocate(const Prologue *prologue, uint64_t patch_address, uint64_t destination,
                       Relocation *relocation)
{
    MovedCode moved;
    if (!decode_moved(prologue->bytes, prologue->size_bytes, prologue->size_bytes, &moved))
        return false;
    *relocation = (Relocation){.patch_address = patch_address,
                               .destination = destination,
                               .original_size_bytes = prologue->size_bytes};
    lay_out(&moved, relocation);
    Emitter emitter = {relocation, false};
    const uint8_t *bytes = prologue->bytes;
    uint64_t end = patch_address;
    for (size_t i = 0; i < moved.count; bytes += moved.instructions[i++].size_bytes) {
        const Instruction *instruction = &moved.instructions[i];
        end += instruction->size_bytes;
        if (instruction_calls(instruction))
            emit_call(&emitter, instruction, bytes, end);
        else if (instruction_has_target(instruction))
            emit_branch(&emitter, instruction, end);
        else
            emit_copy(&emitter, instruction, bytes, end);
    }
    if (needs_jump_back(&moved))
        emit_jump(&emitter, end);
    return !emitter.is_out_of_reach;
}

uint64_t relocation_move_in(const Relocation *relocation, uint64_t pc)
{
    uint64_t offset = pc - relocation->patch_address;
    return offset && offset < relocation->original_size_bytes ? find_moved(relocation, pc) : 0;
}

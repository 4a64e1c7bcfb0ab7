/* Writes the few instructions that translated code is made of. None of them changes the flags. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "arch/x86_64/translate.h"

/* As instructions number them. */
enum {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R11 = 11,
    GENERAL_REGISTER_COUNT = 16
};

#define SLOT(name) ((uint32_t)offsetof(TracerMemory, slots.name))
#define VALUE_SLOT(number) (SLOT(values) + 8 * (uint32_t)(number))

#define JUMP_BYTES 5

static inline void emit_bytes(CodeBuffer *code, const void *bytes, size_t size_bytes)
{
    memcpy(code->memory + code->offset, bytes, size_bytes);
    code->offset += size_bytes;
}

#define EMIT(code, ...)                                                                            \
    emit_bytes(code, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void emit_32(CodeBuffer *code, uint32_t value)
{
    emit_bytes(code, &value, sizeof value);
}

/* The distance to `offset`, as the last four bytes of an instruction. */
static inline void emit_distance(CodeBuffer *code, uint32_t offset)
{
    emit_32(code, offset - (code->offset + 4));
}

/* The operands `number` and offset(%rip), after an opcode. */
static inline void emit_slot_operand(CodeBuffer *code, unsigned number, uint32_t offset)
{
    EMIT(code, (number & 7) << 3 | 5);
    emit_distance(code, offset);
}

static inline void emit_save(CodeBuffer *code, unsigned number, uint32_t slot)
{
    EMIT(code, 0x48 | (number >> 3) << 2, 0x89);
    emit_slot_operand(code, number, slot);
}

static inline void emit_load(CodeBuffer *code, unsigned number, uint32_t slot)
{
    EMIT(code, 0x48 | (number >> 3) << 2, 0x8b);
    emit_slot_operand(code, number, slot);
}

static inline void emit_constant(CodeBuffer *code, unsigned number, uint64_t value)
{
    EMIT(code, 0x48 | number >> 3, 0xb8 | (number & 7));
    emit_bytes(code, &value, sizeof value);
}

static inline void emit_jump(CodeBuffer *code, uint32_t offset)
{
    EMIT(code, 0xe9);
    emit_distance(code, offset);
}

static inline void emit_jump_unless_rcx_is_zero(CodeBuffer *code, uint32_t offset)
{
    EMIT(code, 0xe3, JUMP_BYTES); /* jrcxz */
    emit_jump(code, offset);
}

/* Says what holds from the next instruction on. */
static inline void emit_landmark(CodeBuffer *code, Landmark landmark, unsigned more_flags)
{
    landmark.offset = code->offset;
    landmark.flags |= more_flags;
    GArray *all = code->landmarks;
    if (all->len && g_array_index(all, Landmark, all->len - 1).offset == landmark.offset)
        g_array_index(all, Landmark, all->len - 1) = landmark;
    else
        g_array_append_val(all, landmark);
}

/* Writes code that goes on to the copy if the original still has the same bytes, and returns its
 * offset. */
uint32_t emit_check(CodeBuffer *code, const Translation *translation);

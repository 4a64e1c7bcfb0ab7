/* Decodes one instruction into the few facts that hooking needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where execution goes next. */
typedef enum Flow {
    FLOW_NEXT,
    FLOW_BRANCH,     /* conditional */
    FLOW_ODD_BRANCH, /* conditional, with no long form: loop, jrcxz, xbegin */
    FLOW_JUMP,
    FLOW_INDIRECT_JUMP,
    FLOW_CALL,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
    FLOW_ODD_RETURN, /* far, from an interrupt, or popping arguments; also far calls and jumps */
    FLOW_KERNEL,     /* a system call or a breakpoint */
    FLOW_STOP        /* ud2, hlt */
} Flow;

/* What a memory operand is relative to. */
typedef enum Base {
    BASE_OTHER, /* also for no memory operand */
    BASE_PC,
    BASE_STACK,
    BASE_FRAME,
    BASE_ABSOLUTE /* nothing, though there may be an index */
} Base;

typedef enum Effect {
    EFFECT_NONE,
    EFFECT_PADDING,
    EFFECT_TAKES_ADDRESS, /* lea */
    EFFECT_FENCE,         /* a locked operation that changes nothing */
    EFFECT_PUSH,
    EFFECT_POP,
    EFFECT_GROWS_STACK, /* by `immediate` bytes, which may be negative */
    EFFECT_SETS_FRAME,  /* copies the stack pointer to the frame pointer */
    EFFECT_LEAVES_FRAME
} Effect;

typedef struct Instruction {
    uint8_t size_bytes;
    uint8_t flow;
    uint8_t base;
    uint8_t effect;
    uint8_t condition;           /* of a FLOW_BRANCH */
    uint8_t modrm_offset;        /* in the instruction */
    uint8_t displacement_offset; /* the same */
    bool has_index;
    int64_t displacement;
    int64_t immediate; /* for a direct branch, jump or call: from its end to its target */
} Instruction;

/* Returns false if the bytes are no instruction. */
bool instruction_decode(const uint8_t *bytes, size_t size_bytes, Instruction *instruction);

static inline bool instruction_has_target(const Instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_ODD_BRANCH ||
           instruction->flow == FLOW_JUMP || instruction->flow == FLOW_CALL;
}

static inline bool instruction_calls(const Instruction *instruction)
{
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
}

/* Whether the instruction after it can only be reached by a branch. */
static inline bool instruction_ends_flow(const Instruction *instruction)
{
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_INDIRECT_JUMP ||
           instruction->flow == FLOW_RETURN || instruction->flow == FLOW_ODD_RETURN ||
           instruction->flow == FLOW_STOP;
}

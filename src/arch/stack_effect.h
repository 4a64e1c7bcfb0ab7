/* Decodes what one instruction, of native or of 32-bit code, does to the stack and frame pointers.
 */
#pragma once

#include "arch/instruction.h"
#include "arch/registers.h"

typedef enum StackChange {
    CHANGE_NONE,
    CHANGE_PUSH,
    CHANGE_POP,
    CHANGE_STACK_BY,         /* adds `amount` to the stack pointer */
    CHANGE_STACK_FROM_FRAME, /* sets the stack pointer to the frame pointer plus `amount` */
    CHANGE_FRAME_FROM_STACK, /* the reverse */
    CHANGE_LEAVE,            /* sets the stack pointer to the frame pointer, and pops that */
    CHANGE_LOSES_STACK,      /* gives the stack pointer any other value */
    CHANGE_LOSES_FRAME
} StackChange;

typedef struct StackEffect {
    uint8_t size_bytes;
    Flow flow;
    StackChange change;
    Register number; /* that is pushed or popped; REGISTER_COUNT for anything else */
    int64_t amount;  /* for a direct branch, jump or call: from its end to its target */
    bool is_padding;
    bool jumps_through_variable; /* as a PLT stub does; a switch's jump goes through a table */
} StackEffect;

/* Returns false if the bytes are no instruction. */
bool stack_effect_decode(const uint8_t *bytes, size_t size_bytes, bool is_32_bit,
                         StackEffect *effect);

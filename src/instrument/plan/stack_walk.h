/* Follows where the return address lies, through the instructions of a piece in their order: by its
 * unwind rules, or without any by what the instructions do to the stack. */
#pragma once

#include "arch/x86_64/instruction.h"
#include "instrument/plan/pieces.h"

typedef struct StackWalk {
    FrameWalk rules;
    GHashTable *branch_states; /* without rules: the FrameState at each target further on */
    bool is_cut_off;           /* the last instruction does not lead to the next */
} StackWalk;

void stack_walk_start(StackWalk *walk, const Piece *piece);
void stack_walk_clear(StackWalk *walk);

/* The state before the instruction at `address`. */
const FrameState *stack_walk_before(StackWalk *walk, uint64_t address);

/* `end` is the address past the instruction. */
void stack_walk_pass(StackWalk *walk, const Instruction *instruction, uint64_t end);

/* Whether the stack pointer is at the return address. */
bool frame_state_is_bare(const FrameState *state);

bool frame_state_exposes_return_address(const FrameState *state, const Instruction *instruction);

/* Follows where the return address lies, through the instructions of a piece in their order: by its
 * unwind rules, or without any by what the instructions do to the stack. libdw answers one address
 * in microseconds, too slowly to follow all of a module's code. */
#pragma once

#include "arch/instruction.h"
#include "cfi/rules.h"
#include "instrument/plan/pieces.h"

#define FRAME_BY_EXPRESSION (-1)
#define REMEMBERED_ROW_LIMIT 8

/* The return address lies just below the register plus the offset. */
typedef struct FrameState {
    int cfa_register; /* a FrameRegister, or FRAME_BY_EXPRESSION */
    int64_t cfa_offset;
    bool has_saved_registers;
    bool has_no_caller;
    bool is_unknown; /* the rules could not be read, or keep the return address elsewhere */
} FrameState;

typedef struct StackWalk {
    FrameState state;
    CfiMachine rules;
    CfiRow remembered[REMEMBERED_ROW_LIMIT];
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

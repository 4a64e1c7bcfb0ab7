/* Steps out of code that has no unwind rules: JIT code, PLT stubs and bare assembly. */
#pragma once

#include "symbols/binary/address_space.h"
#include "symbols/unwind/state.h"

typedef enum StepResult {
    STEP_FAILED,
    STEP_RETURNED,    /* the new pc is a return address, by a rule */
    STEP_GUESSED,     /* the same, by a guess */
    STEP_INTERRUPTED, /* the new pc is an instruction that has yet to run */
    STEP_ROOT
} StepResult;

/* Returns false unless a binary is mapped at the address. */
bool unwind_read_code(const AddressSpace *space, uint64_t address, CodeWindow *code);

/* For a frame that has made a call, which only a frame pointer can undo. */
StepResult unwind_guess_caller(const AddressSpace *space, UnwindState *state);

/* For a frame that was interrupted, and so may have no frame pointer of its own yet. */
StepResult unwind_guess_leaf(const AddressSpace *space, UnwindState *state);

/* For RULE_OSR. */
StepResult unwind_guess_replaced(const AddressSpace *space, UnwindState *state);

StepResult unwind_guess_stub(const AddressSpace *space, UnwindState *state);

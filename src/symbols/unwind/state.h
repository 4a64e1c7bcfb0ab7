/* The registers of the frame that is being unwound, and the copied memory that it may read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "arch/registers.h"
#include "protocol/go_stacks.h"

/* Stands for a register that was not read. No address has this value. */
#define REGISTER_UNKNOWN UINT64_C(0x8badf00d8badf00d)

typedef struct MemoryCopy {
    uint64_t address;
    const uint8_t *bytes;
    size_t size_bytes;
} MemoryCopy;

/* What a walk knows of the stacks of a Go program's thread. */
typedef struct GoState {
    struct GoStacks stacks;
    bool was_met;     /* the walk has passed through Go code */
    bool has_yielded; /* and through a function that gives the thread to other goroutines */
    bool needs_chain; /* it has failed at a frame pointer into a stack that was not copied */
} GoState;

typedef struct UnwindState {
    uint64_t registers[REGISTER_COUNT];
    MemoryCopy stack;
    MemoryCopy
        interrupted; /* the thread's usual stack, if `stack` is an alternate one; or Go's other */
    uint64_t top;    /* the end of what has been read from `stack` */
    bool ran_out;    /* the step failed for want of memory */
    bool has_left_copy; /* for Wine's other stack, so that a longer copy would not help */
    bool is_32_bit;
    GoState go;
} UnwindState;

static inline uint64_t unwind_word_bytes(const UnwindState *state)
{
    return state->is_32_bit ? COMPAT_WORD_BYTES : WORD_BYTES;
}

static inline bool memory_copy_read(const MemoryCopy *copy, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - copy->address;
    if (offset >= copy->size_bytes || copy->size_bytes - offset < WORD_BYTES)
        return false;
    memcpy(word, copy->bytes + offset, WORD_BYTES);
    return true;
}

static inline bool unwind_state_take(const UnwindState *state, const MemoryCopy *copy,
                                     uint64_t address, uint64_t *word)
{
    if (!memory_copy_read(copy, address, word))
        return false;
    if (state->is_32_bit)
        *word = (uint32_t)*word;
    return true;
}

/* Leaves `word` as it is if the address was not copied. */
static inline bool unwind_state_peek(const UnwindState *state, uint64_t address, uint64_t *word)
{
    return unwind_state_take(state, &state->stack, address, word) ||
           unwind_state_take(state, &state->interrupted, address, word);
}

/* The same, for a word that the walk cannot do without. */
static inline bool unwind_state_read(UnwindState *state, uint64_t address, uint64_t *word)
{
    if (unwind_state_take(state, &state->stack, address, word)) {
        if (address + WORD_BYTES > state->top)
            state->top = address + WORD_BYTES;
        return true;
    }
    if (unwind_state_take(state, &state->interrupted, address, word))
        return true;
    state->ran_out = address >= state->registers[REGISTER_STACK];
    return false;
}

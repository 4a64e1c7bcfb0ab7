/* The registers of the frame that is being unwound, and the copied memory that it may read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "arch/registers.h"

/* Stands for a register that was not read. No address has this value. */
#define REGISTER_UNKNOWN UINT64_C(0x8badf00d8badf00d)

typedef struct MemoryCopy {
    uint64_t address;
    const uint8_t *bytes;
    size_t size_bytes;
} MemoryCopy;

typedef struct UnwindState {
    uint64_t registers[REGISTER_COUNT];
    MemoryCopy stack;
    MemoryCopy interrupted; /* the thread's usual stack, if `stack` is an alternate one */
    uint64_t top;           /* the end of what has been read from `stack` */
    bool ran_out;           /* the step failed for want of memory */
} UnwindState;

static inline bool memory_copy_read(const MemoryCopy *copy, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - copy->address;
    if (offset >= copy->size_bytes || copy->size_bytes - offset < WORD_BYTES)
        return false;
    memcpy(word, copy->bytes + offset, WORD_BYTES);
    return true;
}

/* Leaves `word` as it is if the address was not copied. */
static inline bool unwind_state_peek(const UnwindState *state, uint64_t address, uint64_t *word)
{
    return memory_copy_read(&state->stack, address, word) ||
           memory_copy_read(&state->interrupted, address, word);
}

/* The same, for a word that the walk cannot do without. */
static inline bool unwind_state_read(UnwindState *state, uint64_t address, uint64_t *word)
{
    if (memory_copy_read(&state->stack, address, word)) {
        if (address + WORD_BYTES > state->top)
            state->top = address + WORD_BYTES;
        return true;
    }
    if (memory_copy_read(&state->interrupted, address, word))
        return true;
    state->ran_out = address >= state->registers[REGISTER_STACK];
    return false;
}

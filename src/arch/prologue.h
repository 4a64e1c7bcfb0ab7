/* Moves the first instructions of a function elsewhere, to make room for a jump. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Of `jmp rel32`, which is all that is ever written over a function. */
#define PATCH_BYTES 5

/* A loop that branches back into the patch moves whole, if it is within these. */
#define PROLOGUE_LIMIT_BYTES 64
#define PROLOGUE_INSTRUCTION_LIMIT 24
#define RELOCATED_LIMIT_BYTES 192

typedef struct Prologue {
    /* What the file has at the patch: the greater of `size_bytes` and PATCH_BYTES. A process that
     * has other bytes there must be left alone. */
    const uint8_t *bytes;
    uint8_t offset;     /* of the patch in the function: 4 after an endbr64, which stays; else 0 */
    uint8_t size_bytes; /* of the instructions that move; under PATCH_BYTES if padding follows */
    uint8_t relocated_size_bytes; /* the same wherever they go */
} Prologue;

/* One instruction of the relocated code, and the original one that it stands for. */
typedef struct RelocatedStep {
    uint8_t relocated_offset;
    uint8_t original_offset; /* from the patch */
    uint8_t pushed_bytes;    /* 8 between the two halves of a call; else 0 */
} RelocatedStep;

typedef struct Relocation {
    uint64_t patch_address;
    uint64_t destination;
    uint8_t size_bytes;
    uint8_t original_size_bytes;
    uint8_t step_count;
    RelocatedStep steps[PROLOGUE_INSTRUCTION_LIMIT + 2];
    uint8_t code[RELOCATED_LIMIT_BYTES];
} Relocation;

/* Makes code for `destination` that does what the prologue at `patch_address` does, and then goes
 * on in the function. Both are addresses in the process. It changes no register or flag of its
 * own. Returns false if something that the prologue refers to is more than 2 GB away. */
bool prologue_relocate(const Prologue *prologue, uint64_t patch_address, uint64_t destination,
                       Relocation *relocation);

/* Where a thread that stands at `pc` must go when the patch is written; 0 if it can stay. Only a
 * `pc` after the patch's address and less than `size_bytes` past it can need to move. No return
 * address points there, but a signal's frame may. */
uint64_t relocation_move_in(const Relocation *relocation, uint64_t pc);

typedef struct CodeBytes {
    const uint8_t *bytes;
    size_t function_bytes; /* how many of them are the function's */
    size_t readable_bytes; /* and how many there are before the next function */
} CodeBytes;

/* Plans a function's prologue, which points into `code`. `loop_bytes` is how far from its start
 * the instructions must move because they branch back into the patch; or 0. The caller must see to
 * it that no other branch lands there. Returns NULL, or why it cannot be done. */
const char *prologue_plan(const CodeBytes *code, size_t loop_bytes, Prologue *prologue);

/* The prologue relocator. The input is a function's size, its loop's, and then code. */
#include "arch/prologue.h"
#include "target.h"

#define PATCH_ADDRESS UINT64_C(0x555500001000)
#define SEED_BYTES 80

/* A thread that is moved in stands before the instruction that it stood before. */
static void check_moves(const Relocation *relocation)
{
    for (uint64_t pc = PATCH_ADDRESS + 1; pc < PATCH_ADDRESS + PROLOGUE_LIMIT_BYTES; pc++) {
        uint64_t moved = relocation_move_in(relocation, pc);
        if (!moved)
            continue;
        g_assert_cmpuint(moved - relocation->destination, <, relocation->size_bytes);
        const RelocatedStep *step = relocation->steps;
        while (relocation->destination + step->relocated_offset < moved)
            step++;
        g_assert_cmpuint(PATCH_ADDRESS + step->original_offset, ==, pc);
        g_assert_cmpuint(step->pushed_bytes, ==, 0);
    }
}

static bool run(Input input)
{
    size_t function_bytes = input_take(&input, 1);
    size_t loop_bytes = input_take(&input, 1);
    g_autofree uint8_t *bytes = g_memdup2(input.bytes, input.size_bytes);
    CodeBytes code = {bytes, MIN(function_bytes, input.size_bytes), input.size_bytes};
    Prologue prologue;
    if (!code.function_bytes ||
        prologue_plan(&code, MIN(loop_bytes, code.function_bytes), &prologue))
        return false;
    g_assert_cmpuint(prologue.offset + MAX(prologue.size_bytes, PATCH_BYTES), <=,
                     code.readable_bytes);
    g_assert_cmpuint(prologue.relocated_size_bytes, <=, RELOCATED_LIMIT_BYTES);

    Relocation relocation;
    if (!prologue_relocate(&prologue, PATCH_ADDRESS, PATCH_ADDRESS - (1 << 20), &relocation))
        return false;
    g_assert_cmpuint(relocation.size_bytes, ==, prologue.relocated_size_bytes);
    g_assert_cmpuint(relocation.step_count, <=, G_N_ELEMENTS(relocation.steps));
    check_moves(&relocation);
    return true;
}

/* This program's own code, from wherever. */
static void add_seeds(GPtrArray *seeds)
{
    const uint8_t *code = (const uint8_t *)prologue_plan;
    for (int i = 0; i < 40; i++) {
        uint8_t seed[2 + SEED_BYTES] = {SEED_BYTES - 2 * i, i % 2 * i};
        memcpy(seed + 2, code + (size_t)i * 13, SEED_BYTES);
        g_ptr_array_add(seeds, g_bytes_new(seed, sizeof seed));
    }
}

const FuzzTarget prologue_target = {"prologue", add_seeds, run, 20000};

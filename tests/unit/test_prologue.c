/* Relocated prologues are run, and must give what the original bytes give. */
#include <sys/mman.h>

#include "arch/prologue.h"
#include "arch/registers.h"
#include "support/unit.h"

#define TRAP 0xcc

typedef long Function(long);

typedef struct Sample {
    const char *name;
    const char *code;
    size_t size_bytes;
    size_t loop_bytes;
} Sample;

#define SAMPLE(name, code, loop_bytes)                                                             \
    {                                                                                              \
        name, code, sizeof(code) - 1, loop_bytes                                                   \
    }

static const Sample samples[] = {
    /* endbr64; lea 1(%rdi),%rax; inc %rax; ret */
    SAMPLE("endbr64", "\xf3\x0f\x1e\xfa\x48\x8d\x47\x01\x48\xff\xc0\xc3", 0),
    /* test %edi,%edi; je 1f; mov $7,%eax; ret; 1: mov $9,%eax; ret */
    SAMPLE("a short branch", "\x85\xff\x74\x06\xb8\x07\0\0\0\xc3\xb8\x09\0\0\0\xc3", 0),
    /* imul $3,1f(%rip),%rax; ret; 1: .quad 14 */
    SAMPLE("an operand by the pc, before an immediate",
           "\x48\x6b\x05\x01\0\0\0\x03\xc3\x0e\0\0\0\0\0\0\0", 0),
    /* call 1f; ret; 1: mov (%rsp),%rax; ret */
    SAMPLE("a call, which gives its return address", "\xe8\x01\0\0\0\xc3\x48\x8b\x04\x24\xc3", 0),
    /* xor %eax,%eax; 1: add %rdi,%rax; dec %rdi; jg 1b; ret */
    SAMPLE("a loop", "\x31\xc0\x48\x01\xf8\x48\xff\xcf\x7f\xf8\xc3", 10),
    /* mov %edi,%eax; ret */
    SAMPLE("three bytes", "\x89\xf8\xc3", 0),
};

static uint8_t *place(const Sample *sample, Prologue *prologue)
{
    uint8_t *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(page, MAP_FAILED);
    memset(page, TRAP, PAGE_BYTES);
    memcpy(page, sample->code, sample->size_bytes);
    CodeBytes code = {page, sample->size_bytes, sample->size_bytes + PATCH_BYTES};
    assert_null(prologue_plan(&code, sample->loop_bytes, prologue));
    return page;
}

static void relocated_code_does_what_the_original_did(void **state G_GNUC_UNUSED)
{
    for (const Sample *sample = samples; sample < samples + G_N_ELEMENTS(samples); sample++) {
        Prologue prologue;
        uint8_t *page = place(sample, &prologue);
        uint8_t *patch = page + prologue.offset;
        uint8_t *copy = page + PAGE_BYTES / 2;
        long expected[] = {((Function *)page)(0), ((Function *)page)(5)};
        Relocation relocation;
        assert_true(prologue_relocate(&prologue, (uintptr_t)patch, (uintptr_t)copy, &relocation));
        assert_int_equal(relocation.size_bytes, prologue.relocated_size_bytes);
        memcpy(copy, relocation.code, relocation.size_bytes);
        memset(patch, TRAP, PATCH_BYTES);
        if (((Function *)copy)(0) != expected[0] || ((Function *)copy)(5) != expected[1])
            fail_msg("%s gave another result", sample->name);
        munmap(page, PAGE_BYTES);
    }
}

static void a_thread_moves_in_at_the_same_instruction(void **state G_GNUC_UNUSED)
{
    Prologue prologue;
    Relocation relocation;
    place(&samples[1], &prologue);
    assert_true(prologue_relocate(&prologue, 0x1000, 0x9000, &relocation));
    assert_int_equal(relocation_move_in(&relocation, 0x1000), 0);
    assert_int_equal(relocation_move_in(&relocation, 0x1004), 0x9008);

    place(&samples[3], &prologue);
    assert_true(prologue_relocate(&prologue, 0x1000, 0x9000, &relocation));
    const RelocatedStep *second_half = &relocation.steps[1];
    assert_int_equal(second_half->relocated_offset, 6);
    assert_int_equal(second_half->original_offset, 0);
    assert_int_equal(second_half->pushed_bytes, WORD_BYTES);
}

static void a_destination_out_of_reach_is_refused(void **state G_GNUC_UNUSED)
{
    Prologue prologue;
    Relocation relocation;
    place(&samples[0], &prologue);
    assert_false(prologue_relocate(&prologue, 0x1000, UINT64_C(1) << 32, &relocation));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(relocated_code_does_what_the_original_did),
        cmocka_unit_test(a_thread_moves_in_at_the_same_instruction),
        cmocka_unit_test(a_destination_out_of_reach_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Edits of this program's own code, around a breakpoint that another tool takes away meanwhile. */
#include <sys/mman.h>
#include <unistd.h>

#include "arch/registers.h"
#include "arch/snippets.h"
#include "instrument/patch/edits.h"
#include "support/unit.h"

#define NO_OP 0x90

extern const uint8_t no_ops[128];
__asm__(".pushsection .text\n.balign 128\nno_ops: .fill 128, 1, 0x90\n.popsection");

static void a_uprobe_that_has_gone_is_not_written_back(void **state G_GNUC_UNUSED)
{
    BinarySet *binaries = binary_set_new();
    Target *target = target_open(getpid(), binaries, NULL);
    target_refresh(target);
    uint64_t start = (uintptr_t)no_ops;
    /* Some kernels let only a tracer write to a page that is read-only. */
    assert_int_equal(mprotect((void *)(no_ops - start % PAGE_BYTES), PAGE_BYTES,
                              PROT_READ | PROT_WRITE | PROT_EXEC),
                     0);
    static const uint8_t before[] = {NO_OP, NO_OP, NO_OP, NO_OP, NO_OP};
    Edit edits[] = {{start, before, PATCH_BYTES, {1, 2, TRAP_OPCODE, 4, 5}, false},
                    {start + 32, before, PATCH_BYTES, {6, 7, 8, 9, TRAP_OPCODE}, false}};

    assert_true(target_write(target, start + 16, &(uint8_t){TRAP_OPCODE}, 1));
    g_autoptr(EditedPages) pages = edits_check(target, edits, G_N_ELEMENTS(edits));
    assert_true(target_write(target, start + 16, &(uint8_t){NO_OP}, 1));
    assert_true(edited_pages_write(pages, target));

    uint8_t after[64];
    assert_true(target_read(target, start, after, sizeof after));
    assert_memory_equal(after, edits[0].bytes, PATCH_BYTES);
    assert_memory_equal(after + 32, edits[1].bytes, PATCH_BYTES);
    assert_int_equal(after[16], NO_OP);
    target_free(target);
    binary_set_free(binaries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_uprobe_that_has_gone_is_not_written_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Where a uprobe may stand in the first instructions of a function. */
#include "arch/kernel.h"
#include "arch/uprobe.h"
#include "base/each.h"
#include "support/unit.h"

#define SITES(code, argument) uprobe_sites((const uint8_t *)(code), sizeof(code) - 1, argument)

/* `expected` has each site's offset, with a star if the kernel emulates it. */
static void expect_offsets(GArray *sites, const char *expected)
{
    g_autoptr(GString) text = g_string_new("");
    FOR_EACH (const UprobeSite, site, sites)
        g_string_append_printf(text, "%s%d%s", text->len ? " " : "", site->offset,
                               site->is_emulated ? "*" : "");
    g_array_unref(sites);
    assert_string_equal(text->str, expected);
}

static void sites_end_at_the_first_branch_or_call(void **state G_GNUC_UNUSED)
{
    /* endbr64; push %r15; test %rdi,%rdi; je 1f; push %rbx; 1: ret */
    expect_offsets(SITES("\xf3\x0f\x1e\xfa\x41\x57\x48\x85\xff\x74\x01\x53\xc3", 0), "4* 6 9*");
    /* sub $8,%rsp; call 1f; push %rbx; 1: ret */
    expect_offsets(SITES("\x48\x83\xec\x08\xe8\x01\0\0\0\x53\xc3", 0), "0");
    /* push $1; mov %fs:0x28,%rax; ret */
    expect_offsets(SITES("\x6a\x01\x64\x48\x8b\x04\x25\x28\0\0\0\xc3", 0), "0 11");
}

static void no_site_is_in_a_loop(void **state G_GNUC_UNUSED)
{
    /* push %rbx; 1: cmp %eax,(%rdi); je 2f; pause; jmp 1b; 2: ret */
    expect_offsets(SITES("\x53\x39\x07\x74\x04\xf3\x90\xeb\xf8\xc3", 0), "0*");
}

static void the_argument_is_followed_until_it_is_lost(void **state G_GNUC_UNUSED)
{
    /* push %rbp; mov %rsi,%rbp; mov $47,%esi; push %rbx; mov %ebp,%ebp; ret */
    static const char code[] = "\x55\x48\x89\xf5\xbe\x2f\0\0\0\x53\x89\xed\xc3";
    expect_offsets(SITES(code, 1), "0* 1 4 9* 10 12");
    expect_offsets(SITES(code, 2), "0* 1 4 9* 10");
    g_autoptr(GArray) sites = SITES(code, 2);
    assert_int_equal(g_array_index(sites, UprobeSite, 0).argument_place, PLACE_OF(si));
    assert_int_equal(g_array_index(sites, UprobeSite, 3).argument_place, PLACE_OF(bp));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sites_end_at_the_first_branch_or_call),
        cmocka_unit_test(no_site_is_in_a_loop),
        cmocka_unit_test(the_argument_is_followed_until_it_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

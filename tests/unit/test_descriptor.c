/* The recorder gets a title's memfd, and never more rights to a file than the title has. */
#include "support/unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/descriptor.h"

static void a_writable_memfd_is_shared(void **state)
{
    (void)state;
    int theirs = memfd_create("fixture", 0);
    int ours = descriptor_take_memfd(getpid(), theirs);
    char byte = 0;
    assert_int_equal(write(ours, "x", 1), 1);
    assert_int_equal(pread(theirs, &byte, 1, 0), 1);
    assert_int_equal(byte, 'x');
    close(ours);
    close(theirs);
}

static void a_memfd_that_may_only_be_read_is_refused(void **state)
{
    (void)state;
    int writable = memfd_create("fixture", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", writable);
    int readable = open(path, O_RDONLY);
    assert_true(readable >= 0);
    assert_true(descriptor_take_memfd(getpid(), readable) < 0);
    close(readable);
    close(writable);
}

static void a_named_file_is_refused(void **state)
{
    (void)state;
    g_autofree char *path = NULL;
    int writable = g_file_open_tmp(NULL, &path, NULL);
    int readable = open(path, O_RDONLY);
    assert_true(readable >= 0);
    assert_true(descriptor_take_memfd(getpid(), readable) < 0);
    assert_true(descriptor_take_memfd(getpid(), writable) < 0);
    close(readable);
    close(writable);
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_writable_memfd_is_shared),
        cmocka_unit_test(a_memfd_that_may_only_be_read_is_refused),
        cmocka_unit_test(a_named_file_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "target.h"

#include <glob.h>
#include <sys/mman.h>
#include <unistd.h>

#define ENTRY(name) extern const FuzzTarget name##_target;
#include "targets.inc"
#undef ENTRY

const FuzzTarget *const fuzz_targets[] = {
#define ENTRY(name) &name##_target,
#include "targets.inc" // NOLINT(readability-duplicate-include): the same list, expanded anew
#undef ENTRY
    NULL};

void input_fill(Input *input, void *into, size_t size_bytes)
{
    size_t taken_bytes = MIN(size_bytes, input->size_bytes);
    memset(into, 0, size_bytes);
    if (taken_bytes) {
        memcpy(into, input->bytes, taken_bytes);
        *input = (Input){input->bytes + taken_bytes, input->size_bytes - taken_bytes};
    }
}

uint64_t input_take(Input *input, size_t size_bytes)
{
    uint64_t value = 0;
    input_fill(input, &value, size_bytes);
    return value;
}

const char *fuzz_file(const void *bytes, size_t size_bytes)
{
    static int fd;
    static char *path;
    if (!path) {
        fd = memfd_create("fuzz", MFD_CLOEXEC);
        path = g_strdup_printf("/proc/self/fd/%d", fd);
    }
    g_assert_cmpint(ftruncate(fd, 0), ==, 0);
    g_assert_cmpint(pwrite(fd, bytes, size_bytes, 0), ==, size_bytes);
    return path;
}

char **fuzz_fixture_paths(void)
{
    static glob_t found;
    if (!found.gl_pathv)
        g_assert_cmpint(glob(FIXTURE_FOLDER "/*/*.tks", 0, NULL, &found), ==, 0);
    return found.gl_pathv;
}

void fuzz_check_error(const GError *error)
{
    g_assert_nonnull(error);
    g_assert_cmpint(strlen(error->message), >, 10);
}

#include "support/unit.h"

#include <sys/mman.h>

char *scratch_path(void)
{
    int fd = memfd_create("scratch", MFD_CLOEXEC);
    assert_true(fd >= 0);
    return g_strdup_printf("/proc/self/fd/%d", fd);
}

#include "os/file_limit.h"

#include <sys/resource.h>

static struct rlimit inherited;

void file_limit_raise(void)
{
    if (!inherited.rlim_max)
        getrlimit(RLIMIT_NOFILE, &inherited);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){inherited.rlim_max, inherited.rlim_max});
}

void file_limit_restore(void)
{
    if (inherited.rlim_max)
        setrlimit(RLIMIT_NOFILE, &inherited);
}

#include "common/system.h"

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void require(bool succeeded, const char *what)
{
    if (!succeeded)
        err(EXIT_FAILURE, "%s", what);
}

int parse_number(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (end == text || *end || number < 0 || number > INT_MAX)
        errx(EXIT_FAILURE, "\"%s\" is not a count; give a whole number such as 600", text);
    return (int)number;
}

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument)
{
    pthread_t thread;
    errno = pthread_create(&thread, NULL, run, argument);
    require(errno == 0, "cannot start a thread");
    pthread_setname_np(thread, name);
    return thread;
}

int scratch_file_open(const char *purpose)
{
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s-XXXXXX", folder ? folder : "/tmp", purpose);
    int fd = mkstemp(path);
    require(fd >= 0, path);
    unlink(path);
    return fd;
}

/* Preloaded into the recorder, this imitates proc_mem.force_override=ptrace: a write to a read-only
 * page through /proc/TID/mem fails unless the writing thread traces that thread. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static FILE *open_of(long tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", tid, name);
    return fopen(path, "re");
}

static bool is_traced_here(long tid)
{
    char wanted[32], line[256];
    snprintf(wanted, sizeof wanted, "TracerPid:\t%d\n", gettid());
    FILE *status = open_of(tid, "status");
    bool is_traced = false;
    while (status && fgets(line, sizeof line, status))
        is_traced |= strcmp(line, wanted) == 0;
    return status && fclose(status) == 0 && is_traced;
}

static bool is_read_only(long tid, unsigned long address)
{
    char line[4352], *rest;
    FILE *maps = open_of(tid, "maps");
    bool is_found = false;
    while (maps && fgets(line, sizeof line, maps)) {
        unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        is_found |= start <= address && address < end && rest[2] != 'w';
    }
    return maps && fclose(maps) == 0 && is_found;
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    char link[64], path[256] = "", *rest;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0 && strncmp(path, "/proc/", 6) == 0) {
        long tid = strtol(path + 6, &rest, 10);
        if (strcmp(rest, "/mem") == 0 && !is_traced_here(tid) && is_read_only(tid, offset)) {
            errno = EIO;
            return -1;
        }
    }
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

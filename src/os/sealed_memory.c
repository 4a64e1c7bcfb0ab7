#include "os/sealed_memory.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

size_t sealed_memory_size(int fd)
{
    struct stat status;
    struct statfs file_system;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) != 0 ||
        fstatfs(fd, &file_system) != 0 || file_system.f_type != TMPFS_MAGIC)
        return 0;
    return status.st_size;
}

void *sealed_memory_map(int fd, size_t size_bytes, size_t private_bytes, int flags)
{
    int access = PROT_READ | PROT_WRITE;
    char *start = MAP_FAILED;
    if (size_bytes > 0 && sealed_memory_size(fd) == size_bytes)
        start =
            mmap(NULL, size_bytes + private_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start != MAP_FAILED &&
        (mmap(start, size_bytes, access, MAP_SHARED | MAP_FIXED | flags, fd, 0) != start ||
         mprotect(start + size_bytes, private_bytes, access) != 0)) {
        munmap(start, size_bytes + private_bytes);
        start = MAP_FAILED;
    }
    close(fd);
    return start == MAP_FAILED ? NULL : start;
}

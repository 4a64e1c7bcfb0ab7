/* Makes the memory that a library in the title shares with the recorder. Each function returns
 * minus an errno for a failure. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "target/common/system.h"

/* A page that a fork finds empty, so that only the title reports. */
static inline long share_private_page(void)
{
    long page = SYSTEM_CALL(mmap, 0, PAGE_BYTES, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page > 0)
        SYSTEM_CALL(madvise, page, PAGE_BYTES, MADV_WIPEONFORK);
    return page;
}

/* Returns the descriptor of a sealed file, which it maps at `*address`; or anywhere, for NULL. */
static inline long share_memory(const char *name, uint64_t size_bytes, void **address)
{
    /* A file over this limit would bring a signal. */
    uint64_t file_limits[2] = {0};
    SYSTEM_CALL(getrlimit, RLIMIT_FSIZE, (long)file_limits);
    if (file_limits[0] < size_bytes)
        return -EFBIG;
    long fd = SYSTEM_CALL(memfd_create, (long)name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return fd;
    long result = SYSTEM_CALL(ftruncate, fd, size_bytes);
    if (result == 0)
        result = SYSTEM_CALL(fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
    if (result == 0)
        result = SYSTEM_CALL(mmap, (long)*address, size_bytes, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_POPULATE | (*address ? MAP_FIXED : 0), fd, 0);
    if (result < 0) {
        SYSTEM_CALL(close, fd);
        return result;
    }
    SYSTEM_CALL(madvise, result, size_bytes, MADV_DONTFORK);
    SYSTEM_CALL(madvise, result, size_bytes, MADV_DONTDUMP);
    *address = (void *)result;
    return fd;
}

/* The parser of /proc/PID/maps. */
#pragma once

#include "base/address_range.h"
#include "os/procfs.h"

typedef struct Region {
    AddressRange range;
    uint64_t file_offset;
    uint64_t inode;
    bool is_code;
    bool is_private_code;
    bool is_writable;
    char *path; /* empty for anonymous memory */
} Region;

/* Returns an array of Region, by address. It is empty if the process is gone or protected. */
GArray *maps_read(pid_t pid);

/* The first region whose path contains `text`; or NULL. */
const Region *maps_find(const GArray *regions, const char *text);

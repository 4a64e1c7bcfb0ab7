/* Finds the very file that a process mapped, and keeps one Binary for each build. */
#pragma once

#include "symbols/binary/binary.h"

/* What the kernel said of a mapping of code. */
typedef struct MappedFile {
    AddressRange range;
    int64_t time_ns;
    uint64_t inode; /* identifies the file if there is no build id */
    char *build_id; /* in hexadecimal, or empty */
    char *path;     /* in the process's mount namespace */
} MappedFile;

typedef struct BinarySet BinarySet;

BinarySet *binary_set_new(void);
/* Lets the set open 32-bit and PE files. Only for a set whose files are named, and never patched.
 */
void binary_set_admit_32_bit(BinarySet *set);

/* Has the set keep one Binary for each inode, as uprobes need. Only for MappedFiles without a build
 * id. */
void binary_set_tell_copies_apart(BinarySet *set);

void binary_set_free(BinarySet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BinarySet, binary_set_free)

/* This set's Binary for the build that another set has opened. */
const Binary *binary_set_share(BinarySet *set, const Binary *binary);

/* Returns NULL for code that has no file. A file that is gone, or is no longer the one that was
 * mapped, gives an unread Binary. The set owns the result. */
const Binary *binary_set_open(BinarySet *set, pid_t pid, const MappedFile *file);

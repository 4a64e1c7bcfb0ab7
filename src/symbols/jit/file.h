/* Follows a file that a process is writing. Mono and V8 leave their latest functions in a buffer of
 * stdio, which a signal's default action never flushes, so that buffer counts as the file's end. */
#pragma once

#include <sys/stat.h>

#include "cfi/bytes.h"
#include "symbols/binary/address_space.h"

/* Anyone can write to /tmp, and pids are reused: these fields identify a process's own file. */
typedef struct JitOwner {
    pid_t pid;     /* 0 if the process cannot be asked */
    pid_t own_pid; /* in its namespace */
    uid_t user;
    int64_t started_real_ns;
} JitOwner;

/* A process that has exited is taken to have run as this user, in this namespace, and since
 * `alive_since_ns`. */
JitOwner jit_owner_of(pid_t pid, int64_t alive_since_ns);
bool jit_owner_wrote(const JitOwner *owner, const struct stat *status);

typedef struct JitFile {
    Bytes unread;        /* the reader takes from its front */
    bool has_more;       /* the last fill left some of the file for the next */
    int64_t modified_ns; /* no later than the last of `unread` was written; or 0 */
    /* Private. */
    JitOwner owner;
    int fd;
    GByteArray *bytes;
    uint64_t offset; /* of the end of `bytes` */
    uint64_t stream; /* the address of the owner's FILE; or 0 */
    int search_count;
    uint8_t last_bytes[32];
} JitFile;

/* Returns NULL unless the owner wrote the file. `folder_fd` is as for openat. */
JitFile *jit_file_open(const JitOwner *owner, int folder_fd, const char *path);

/* The same for a file of this name that the owner has open, in any folder or deleted. */
JitFile *jit_file_find(const JitOwner *owner, const char *name);

void jit_file_free(JitFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JitFile, jit_file_free)

/* Adds at most `limit_bytes` to `unread`. `space` is the owner's, or NULL. */
void jit_file_fill(JitFile *file, const AddressSpace *space, size_t limit_bytes);

/* Starts again from the top, if the owner has done so. */
void jit_file_follow_rewrite(JitFile *file);

/* Maps memory that a title shares. The title is not trusted: a file that can shrink, or that lies
 * on a file system other than tmpfs, could fault when the recorder reads it. */
#pragma once

#include <stddef.h>

/* The size of a memfd that is sealed against shrinking; 0 for any other file. */
size_t sealed_memory_size(int fd);

/* Closes `fd`. Returns NULL unless it is sealed memory of exactly `size_bytes`. `private_bytes` of
 * the caller's own follow the shared ones. `flags` are added to those of mmap. */
void *sealed_memory_map(int fd, size_t size_bytes, size_t private_bytes, int flags);

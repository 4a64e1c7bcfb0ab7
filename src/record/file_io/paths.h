/* The paths that the kernel has sent, by their keys. */
#pragma once

#include "protocol/kernel_io.h"
#include "store/streams/rows_io.h"
#include "store/write/writer.h"

typedef struct FilePaths FilePaths;

FilePaths *file_paths_new(void);
void file_paths_free(FilePaths *paths);

void file_paths_add(FilePaths *paths, const struct KernelPath *path, size_t size_bytes);

/* Gives the row the path of that key, in place of any that it has. The row holds a reference to it.
 */
void file_paths_name(FilePaths *paths, uint64_t key, FileIoRow *row);

/* Lets go of the row's path, if it has one. */
void file_paths_release(FileIoRow *row);

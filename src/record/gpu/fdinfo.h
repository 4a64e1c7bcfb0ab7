/* Finds and reads the fdinfo of a process's DRM descriptors. */
#pragma once

#include <sys/types.h>

#include "record/gpu/usage.h"

#define DRM_FOLDER "/dev/dri"

/* Refills `paths`, which frees its strings. It takes a system call for each descriptor. */
void fdinfo_find(GPtrArray *paths, pid_t pid);

void fdinfo_read(const GPtrArray *paths, Usage *usage);

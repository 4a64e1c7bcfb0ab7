/* Puts uprobes into one process, which call a BPF program that the helper loaded. That stops no
 * thread, and the kernel takes them out when the recorder ends, however it ends. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct UprobeLinks UprobeLinks;

/* A place in a file, which the process need not have mapped yet. */
typedef struct UprobePlace {
    uint64_t file_offset;
    uint64_t semaphore_offset; /* of a counter that the kernel raises meanwhile; or 0 */
    uint64_t cookie;
} UprobePlace;

UprobeLinks *uprobe_links_new(int program_fd, pid_t pid);
void uprobe_links_free(UprobeLinks *links);

/* Uprobes are tied to the process's first thread, so an exec by another calls for new ones. The old
 * ones would repeat the hits of those: this takes them out, and waits until they are gone. */
void uprobe_links_clear(UprobeLinks *links);

/* Returns 0, or the errno with which the kernel refused. A uprobe outlasts an exec by the
 * first thread, and an unloading of its library. */
int uprobe_links_add(UprobeLinks *links, int file_fd, const UprobePlace *places, uint32_t count);

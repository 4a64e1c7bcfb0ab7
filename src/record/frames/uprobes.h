/* Puts uprobes on one process's present functions. */
#pragma once

#include "record/frames/vulkan_devices.h"
#include "symbols/binary/binary_set.h"

typedef struct Uprobes Uprobes;

/* `memory_fd` is the process's memory, or -1 to open that when it is needed; it stays the caller's.
 * `may_be_hooked` if this capture hooks functions that the user names. */
Uprobes *uprobes_new(int program_fd, BinarySet *binaries, pid_t pid, int memory_fd,
                     bool may_be_hooked);
void uprobes_free(Uprobes *uprobes);

/* The same, but they are gone when it returns; see uprobe_links_clear. */
void uprobes_free_now(Uprobes *uprobes);

/* These return 0, or the errno with which the kernel refused. */

/* For the libraries that the process has now. With `trusts_layer`, Vulkan is left to Tickscope's
 * layer, if the process has that. */
int uprobes_cover_libraries(Uprobes *uprobes, bool trusts_layer);

/* For the Vulkan devices that it has now. Cheap enough for each drain. */
int uprobes_cover_devices(Uprobes *uprobes, bool trusts_layer);

/* For SDL's own functions, once SDL has started. Cheap enough for each drain. */
int uprobes_cover_jumps(Uprobes *uprobes);

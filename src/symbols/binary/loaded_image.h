/* Copies an ELF image out of a process's memory, for code whose file cannot be had. */
#pragma once

#include "symbols/binary/binary_set.h"

/* The whole file, which the kernel maps as it is; or NULL. */
Binary *loaded_image_copy_vdso(pid_t pid, const MappedFile *file);

/* What the loader has mapped of a native library: its code, its unwind rules and its exported
 * symbols. Returns NULL if the mapping is none of an ELF file, or the process cannot be read. */
Binary *loaded_image_copy(pid_t pid, const MappedFile *file, const char *path);

/* The same for the image whose ELF header lies at that address. */
Binary *loaded_image_copy_at(pid_t pid, uint64_t header_address, const char *path);

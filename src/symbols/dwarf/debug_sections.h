/* Prepares the DWARF sections of an ELF handle for libdw. */
#pragma once

#include "symbols/binary/elf_file.h"

/* How much memory inflating the handle's compressed sections takes. */
size_t debug_sections_inflated_bytes(Elf *elf);

/* libdw reads zstd only from elfutils 0.189 on. This inflates such sections in the handle, and adds
 * their memory to `buffers`, which must outlive the handle. A damaged section is hidden. */
void debug_sections_inflate_zstd(Elf *elf, GPtrArray *buffers);

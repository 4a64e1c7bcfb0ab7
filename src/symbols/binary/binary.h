/* One ELF or PE file, held open, with the facts from its headers. It never changes once it is made,
 * so any thread may use it. */
#pragma once

#include <sys/stat.h>

#include "arch/patterns.h"
#include "symbols/binary/ranges.h"

#define VDSO_PATH "[vdso]"
/* The loader's entry point has no rules. It runs the constructors within this many bytes. */
#define ENTRY_CODE_BYTES 96

typedef struct CodeSegment {
    AddressRange range; /* link-time addresses */
    uint64_t file_offset;
} CodeSegment;

typedef struct Binary {
    int fd;         /* -1 if the file could not be had; `problem` then says why */
    char *path;     /* as the process named the file, which may since have moved */
    char *build_id; /* in hexadecimal; empty if there is none */
    char *problem;
    struct stat status;
    GArray *segments; /* of CodeSegment; none in a file of debug information only */
    uint64_t entry_address;
    bool has_symbols; /* a full symbol table, and not only the exported symbols */
    bool has_lines;
    bool is_32_bit;
    struct PeImage *pe; /* NULL for ELF. Its link-time addresses count from its base. */
} Binary;

/* Takes `fd`. Returns NULL unless it is an ELF file for this machine; or, with `admits_32_bit`, a
 * file of 32-bit x86 code, or a PE image. Those are named and unwound, but never patched. */
Binary *binary_new(int fd, const char *path, bool admits_32_bit);

/* Returns NULL also if the file cannot be opened. */
Binary *binary_open(const char *path);

/* The same for a file that is only to give names or unwind rules, and so may be a 32-bit one. */
Binary *binary_open_for_names(const char *path);

/* The kernel's code that every 64-bit process on this machine has; or NULL. */
Binary *binary_open_vdso(void);

/* Stands for a file that cannot be read. Its addresses are offsets in the file. */
Binary *binary_new_unread(const char *path, const char *build_id, const char *problem);

void binary_free(Binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)

/* False once the file has been written to. Deleting or renaming it does no harm. */
bool binary_is_intact(const Binary *binary);

/* The link-time address of the code at `file_offset`; the offset itself if there is none. */
uint64_t binary_address_at(const Binary *binary, uint64_t file_offset);

/* Returns false if the file has no code at that link-time address. */
bool binary_read_code(const Binary *binary, uint64_t address, CodeWindow *code);

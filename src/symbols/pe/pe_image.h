/* The headers of a Windows program or DLL. Addresses count from the image's base, as its own do. */
#pragma once

#include <glib.h>

#include "arch/windows.h"

#define PE_SECTION_HEADER_BYTES 40
#define COFF_SYMBOL_BYTES 18

/* No table of a real image is larger. */
#define PE_TABLE_LIMIT_BYTES (256 << 20)

typedef struct PeSection {
    char name[24];
    uint32_t address;
    uint32_t size_bytes;
    uint32_t file_offset;
    uint32_t file_bytes; /* within both the section and the file */
    bool is_code;
} PeSection;

typedef struct PeDirectory {
    uint32_t address;
    uint32_t size_bytes;
} PeDirectory;

typedef struct PeImage {
    int fd; /* not owned */
    uint64_t file_bytes;
    bool is_32_bit;
    uint64_t preferred_base; /* from which its DWARF counts */
    uint32_t size_bytes;
    uint32_t symbols_offset;
    uint32_t symbol_count;
    PeDirectory exports;
    PeDirectory exceptions;
    GArray *sections; /* of PeSection */
    char *build_id;   /* from pe_build_id; empty if the image has no CodeView record */
    char *pdb_path;   /* as the linker wrote it; or NULL */
} PeImage;

/* Returns NULL unless the file is a PE image for this processor. */
PeImage *pe_image_new(int fd);
void pe_image_free(PeImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PeImage, pe_image_free)

/* A GUID and an age as a symbol store writes them, but in lower case. */
char *pe_build_id(const uint8_t *guid, uint32_t age);

/* Either may return NULL. */
const PeSection *pe_image_section_at(const PeImage *image, uint32_t address);
const PeSection *pe_image_section_named(const PeImage *image, const char *name);

/* Finds the address at which a byte of the file is loaded. */
bool pe_image_address_of(const PeImage *image, uint64_t file_offset, uint32_t *address);

/* As WindowsImage.read. */
bool pe_image_read(const void *image, uint32_t address, void *into, size_t size_bytes);

/* Reads .pdata. The caller frees `functions`. */
WindowsImage pe_image_read_functions(const PeImage *image);

static inline uint16_t little_16(const uint8_t *bytes)
{
    return bytes[0] | bytes[1] << 8;
}

static inline uint32_t little_32(const uint8_t *bytes)
{
    return little_16(bytes) | (uint32_t)little_16(bytes + 2) << 16;
}

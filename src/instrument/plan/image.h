/* A binary as the loader sees it: its bytes by link-time address, and what its relocations say. */
#pragma once

#include <libelf.h>

#include "cfi/bytes.h"
#include "symbols/binary/binary.h"

typedef struct ImageSegment {
    AddressRange range;
    const uint8_t *bytes;
    bool is_code;
    bool is_writable;
} ImageSegment;

typedef struct Image {
    Elf *elf;
    GArray *segments;
    AddressRange code;   /* from the first byte of code to the last */
    GArray *stub_ranges; /* of its PLTs */
    GArray *code_ranges; /* of its other sections of code */
    bool is_fixed;       /* it loads at one address, so pointers in it need no relocation */
    bool has_text_relocations;
    bool names_auditor;     /* a library that the loader runs before anything else */
    GArray *pointers;       /* of uint64_t: each address of code that its data holds */
    GArray *resolvers;      /* of uint64_t: functions that the loader calls to bind an ifunc */
    GHashTable *slot_names; /* the symbol that each GOT slot is bound to, by its address */
} Image;

/* `elf` is a mapped file, and must outlive the image. */
Image *image_new(Elf *elf);
void image_free(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)

/* The bytes from `address` to the end of its segment. Empty if the file has nothing there. */
Bytes image_bytes(const Image *image, uint64_t address);

bool image_holds_code(const Image *image, uint64_t address);
bool image_is_writable(const Image *image, uint64_t address);

/* Whether it refers to one of these symbols of other modules. The list ends with NULL. */
bool image_imports(const Image *image, const char *const *symbols);

/* Whether the symbol of some GOT slot starts with `prefix`. */
bool image_imports_any(const Image *image, const char *prefix);

/* Whether its segments hold these bytes. */
bool image_holds_text(const Image *image, const char *text);

/* The symbol that a PLT stub leads to; or NULL. */
const char *image_stub_name(const Image *image, uint64_t address);

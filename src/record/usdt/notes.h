/* Reads the USDT probes that an ELF file declares in .note.stapsdt. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "protocol/usdt.h"

typedef enum UsdtNumberKind {
    USDT_UNSIGNED,
    USDT_SIGNED,
    USDT_REAL
} UsdtNumberKind;

/* One place in the code. A probe in an inlined function has several. */
typedef struct UsdtNote {
    char *name;       /* PROVIDER:NAME */
    uint64_t address; /* link-time */
    uint64_t file_offset;
    uint64_t semaphore_offset; /* in the file; or 0 */
    struct UsdtOperands operands;
    UsdtNumberKind kinds[USDT_ARGUMENT_LIMIT];
} UsdtNote;

/* An array of UsdtNote. A note that points to anything but a no-op in the code is left out, since a
 * breakpoint there could change what the program does. */
GArray *usdt_notes_read(int fd);

/* Copies the string at a link-time address. False unless it is in the file's read-only data. */
bool usdt_read_constant(int fd, uint64_t address, char text[static USDT_TEXT_BYTES]);

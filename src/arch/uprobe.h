/* Finds the instructions at which a uprobe sees each call of a function exactly once. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The search for such instructions ends here. The rest of the code only rules out loops. */
#define UPROBE_OFFSET_LIMIT 64

typedef struct UprobeSite {
    uint8_t offset;
    uint8_t argument_place; /* of the register that holds the argument, in struct KernelRegisters */
    bool is_emulated;       /* if not, the kernel steps over it, which takes a second trap */
} UprobeSite;

/* Returns an array of UprobeSite, by offset. `code` starts a function. `argument` is 1 or 2 for an
 * argument that a register must still hold there; or 0. */
GArray *uprobe_sites(const uint8_t *code, size_t size_bytes, int argument);

/* A temporary file of byte strings, which are all added first and then read in any order. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Spill Spill;

Spill *spill_new(GError **error);
void spill_free(Spill *spill);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spill, spill_free)

/* Returns the place of the bytes, which is never 0. Later bytes have higher places. */
uint32_t spill_add(Spill *spill, const void *bytes, uint32_t size_bytes);

/* Ends the adding. */
bool spill_seal(Spill *spill, GError **error);

/* Aligned to 8 bytes, and valid as long as the spill. `size_bytes` may be NULL. */
const void *spill_at(const Spill *spill, uint32_t place, uint32_t *size_bytes);

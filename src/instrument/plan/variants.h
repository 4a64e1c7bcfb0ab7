/* Finds where one call of the source passes through two symbols of the same function. */
#pragma once

#include "instrument/plan/pieces.h"

/* `source` calls or jumps to `target`, outside itself; whenever it runs, if `is_certain`. Sets the
 * source's `forward_address` or the target's `head_address`, if either applies. */
void variants_note_transfer(GArray *pieces, Piece *source, uint64_t target, bool is_certain);

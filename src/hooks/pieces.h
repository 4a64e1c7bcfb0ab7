/* Divides a binary's code into pieces, by its unwind rules and its symbols. A piece may be a
 * function, a part of one, or what lies between them. */
#pragma once

#include "hooks/frames.h"
#include "symbols/symbol_table.h"

typedef struct Piece {
    AddressRange range;
    const Frame *frame;   /* or NULL */
    const Symbol *symbol; /* that starts it; or NULL */

    /* What the survey finds. */
    bool starts_at_entry; /* its frame is at first that of a function just called */
    bool is_undecodable;
    bool uses_red_zone;
    bool calls_own_middle;
    bool reads_return_address;
    bool hands_on_caller; /* it tail-calls code that looks at who called it */
} Piece;

/* An array of Piece, by address, that covers all code outside the PLTs. */
GArray *pieces_find(const Image *image, const Frames *frames, SymbolTable *symbols);

static inline bool piece_has_known_end(const Piece *piece)
{
    return piece->frame || (piece->symbol && piece->symbol->is_sized);
}

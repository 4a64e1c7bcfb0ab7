/* Divides a binary's code into pieces, by its unwind rules and its symbols. A piece may be a
 * function, a part of one, or what lies between them. */
#pragma once

#include "instrument/plan/frames.h"
#include "symbols/binary/symbol_table.h"

typedef struct Piece {
    AddressRange range;
    const CodeFde *frame; /* or NULL */
    const Symbol *symbol; /* that starts it; or NULL */

    /* What the survey finds. */
    bool starts_at_entry; /* its frame is at first that of a function just called */
    bool is_undecodable;
    bool uses_red_zone;
    bool calls_own_middle;
    bool reads_return_address;
    bool hands_on_caller; /* it tail-calls code that looks at who called it */
    bool jumps_by_pointer;
    bool jumps_to_import;
    bool is_entry_point;      /* a pointer or an export leads to it, maybe by way of tail calls */
    bool is_v8_callback;      /* the same, from a function that V8 could be given */
    uint64_t forward_address; /* of another variant of its function, which it always calls; or 0 */
    uint64_t head_address; /* of the function that gcc has split it off, and that calls it; or 0 */
} Piece;

/* An array of Piece, by address, that covers all code outside the PLTs. */
GArray *pieces_find(const Image *image, GArray *frames, SymbolTable *symbols);

static inline bool piece_has_known_end(const Piece *piece)
{
    return piece->frame || (piece->symbol && piece->symbol->is_sized);
}

#include "instrument/plan/variants.h"

#include "symbols/names/demangle.h"

static bool has_suffix(const Piece *piece, const char *suffix)
{
    return strstr(piece->symbol->name, suffix) != NULL;
}

void variants_note_transfer(GArray *pieces, Piece *source, uint64_t target, bool is_certain)
{
    Piece *callee = source->symbol ? ranges_find(pieces, target) : NULL;
    if (!callee || callee->range.start != target || !callee->symbol)
        return;
    bool enters_part = has_suffix(callee, ".part.") && !has_suffix(source, ".part.");
    if (!(enters_part || is_certain) || has_suffix(callee, ".cold") ||
        !symbols_share_source(source->symbol->name, callee->symbol->name))
        return;
    /* Recursion needs a condition, which only a part or a clone can have left behind. So any other
     * certain call is the same call of the source: a thunk's, or a deleting destructor's. */
    if (!enters_part)
        source->forward_address = has_suffix(source, ".") ? 0 : target;
    else if (!has_suffix(source, ".cold"))
        callee->head_address = source->range.start;
    else if (source->frame)
        callee->head_address = source->frame->previous_start;
}

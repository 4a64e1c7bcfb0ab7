#include "instrument/plan/pieces.h"

static void add_clipped(GArray *pieces, Piece piece, uint64_t limit)
{
    piece.range.end = MIN(piece.range.end, limit);
    if (piece.range.start < piece.range.end)
        g_array_append_val(pieces, piece);
}

/* Unwind rules come first, and then the symbols that lie outside all of them. */
static GArray *find_described(GArray *frames, SymbolTable *symbols)
{
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    FOR_EACH (const CodeFde, frame, frames) {
        const Symbol *symbol = symbol_table_find(symbols, frame->range.start);
        bool is_named = symbol && symbol->range.start == frame->range.start;
        add_clipped(pieces, (Piece){frame->range, frame, .symbol = is_named ? symbol : NULL},
                    UINT64_MAX);
    }
    GArray *all = symbol_table_symbols(symbols);
    FOR_EACH (const Symbol, symbol, all) {
        if (!ranges_find(frames, symbol->range.start))
            add_clipped(pieces, (Piece){symbol->range, .symbol = symbol}, UINT64_MAX);
    }
    ranges_sort(pieces);
    return pieces;
}

GArray *pieces_find(const Image *image, GArray *frames, SymbolTable *symbols)
{
    g_autoptr(GArray) described = find_described(frames, symbols);
    const Piece *next = (const Piece *)described->data;
    const Piece *last = next + described->len;
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    uint64_t covered = 0;
    for (guint i = 0; i < image->code_ranges->len; i++) {
        AddressRange section = g_array_index(image->code_ranges, AddressRange, i);
        if (section.start < covered || !image_holds_code(image, section.start))
            continue;
        section.end =
            MIN(section.end, section.start + image_bytes(image, section.start).size_bytes);
        for (covered = section.start; next < last && next->range.start < section.end; next++) {
            if (next->range.start < covered)
                continue;
            add_clipped(pieces, (Piece){.range = {covered, next->range.start}}, section.end);
            uint64_t limit = next + 1 < last ? MIN(next[1].range.start, section.end) : section.end;
            add_clipped(pieces, *next, limit);
            covered = MIN(next->range.end, limit);
        }
        add_clipped(pieces, (Piece){.range = {covered, section.end}}, section.end);
        covered = MAX(covered, section.end);
    }
    return pieces;
}

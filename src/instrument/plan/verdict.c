#include "instrument/plan/verdict.h"

#include "symbols/names/demangle.h"

static const char entered_in_patch[] = "other code branches into its first five bytes";

/* One piece, with the edges that lead into it. */
typedef struct Case {
    const Survey *survey;
    const Piece *piece;
    const Edge *edges;
    const Edge *edges_end;
} Case;

static bool is_called(const Case *c)
{
    return survey_has_mark(c->survey, MARK_CALLED, c->piece->range.start);
}

/* gcc writes a cold part's unwind rules right after those of its function. */
static bool rules_follow(const Piece *piece, const Piece *earlier)
{
    return piece->frame && piece->frame->previous_start == earlier->range.start;
}

static bool is_named_as_part(const Symbol *symbol)
{
    const char *suffixes = symbol->name + symbol_base_length(symbol->name);
    return strstr(suffixes, ".cold") || strstr(suffixes, ".__part");
}

/* A part that needs no frame looks like a function that is only ever tail-called. But that would
 * lie next to its caller, and be entered at its start by a plain jump. */
static bool looks_like_part(const Case *c, const Edge *edge)
{
    const Piece *source = survey_source(c->survey, edge);
    if (c->piece->symbol || !rules_follow(c->piece, source))
        return false;
    bool is_next = c->piece > source && c->piece - source <= 2;
    return !is_next || edge->kind != EDGE_JUMP || edge->target != c->piece->range.start;
}

/* clang gives a block that cannot be reached no code, so a jump to it lands on whatever is next. */
static bool is_never_taken(const Case *c, const Edge *edge)
{
    const Piece *source = survey_source(c->survey, edge);
    return edge->target == source->range.end && source->frame && c->piece->frame &&
           (is_called(c) || survey_has_mark(c->survey, MARK_REFERRED, edge->target));
}

static bool continues_frame(const Case *c, const Edge *edge)
{
    return edge->is_in_frame && edge->target == c->piece->range.start && !is_never_taken(c, edge);
}

static bool is_function(const Case *c)
{
    const Piece *piece = c->piece;
    if (!piece->starts_at_entry)
        return false;
    /* Start files leave a few such symbols in every binary. */
    if (!piece_has_known_end(piece))
        return !piece->symbol->unit && piece->symbol->name[0] != '_';
    if (is_called(c))
        return true;
    if (piece->symbol && is_named_as_part(piece->symbol))
        return false;
    bool is_exported = piece->symbol && !piece->symbol->unit;
    for (const Edge *edge = c->edges; edge < c->edges_end; edge++) {
        if (survey_source(c->survey, edge) != piece &&
            ((continues_frame(c, edge) && !is_exported) || looks_like_part(c, edge)))
            return false;
    }
    return true;
}

static bool is_resolver(const Case *c)
{
    GArray *resolvers = c->survey->image->resolvers;
    FOR_EACH (uint64_t, value, resolvers) {
        if (*value == c->piece->range.start)
            return true;
    }
    return c->piece->symbol && c->piece->symbol->is_resolver;
}

static const char *why_unsafe(const Case *c)
{
    const Piece *piece = c->piece;
    const char *symbol = piece->symbol ? piece->symbol->name : "";
    if (symbol_returns_twice(symbol))
        return "it returns twice";
    if (is_resolver(c))
        return "it only tells the loader which implementation to bind";
    if (g_str_has_prefix(symbol, "OUTLINED_FUNCTION_") ||
        (g_str_has_prefix(symbol, "Builtins_") && !piece->frame))
        return "it is generated code, with a calling convention of its own";
    if (!piece_has_known_end(piece))
        return "it has neither a size nor unwind rules";
    if (piece->is_undecodable)
        return "some of its bytes are no instructions";
    if (piece->reads_return_address)
        return "it reads its return address";
    if (piece->calls_own_middle)
        return "it calls into its own middle";
    if (piece->hands_on_caller)
        return "it jumps to code that looks at its caller, as dlopen does";
    if (piece->is_v8_callback)
        return "V8 may call it, and its collector finds frames by return addresses";
    return NULL;
}

/* A watch leaves the return address alone, so it needs only a safe patch. */
static bool is_worth_watching(const Case *c)
{
    const Piece *piece = c->piece;
    return (piece->reads_return_address || piece->hands_on_caller) &&
           survey_has_mark(c->survey, MARK_REFERRED, piece->range.start) && piece->frame &&
           !piece->is_undecodable && !piece->calls_own_middle && !is_resolver(c);
}

/* How far from the start the piece's own branches to addresses in [patch, end) reach. */
static size_t measure_loop(const Case *c, uint64_t patch, uint64_t end)
{
    size_t loop_bytes = 0;
    for (const Edge *edge = c->edges; edge < c->edges_end && edge->target < end; edge++) {
        if (edge->target >= patch && survey_source(c->survey, edge) == c->piece &&
            edge->kind != EDGE_TABLE)
            loop_bytes = MAX(loop_bytes, edge->source_end - c->piece->range.start);
    }
    return loop_bytes;
}

/* Branches of its own that land in the patch must move with it. */
static const char *plan_prologue(const Case *c, Prologue *prologue)
{
    const Piece *piece = c->piece;
    const Piece *next = piece + 1;
    bool has_gap = next < (const Piece *)c->survey->pieces->data + c->survey->pieces->len &&
                   next->range.start == piece->range.end && !next->frame && !next->symbol;
    CodeBytes code = {image_bytes(c->survey->image, piece->range.start).start,
                      piece->range.end - piece->range.start,
                      (has_gap ? next : piece)->range.end - piece->range.start};
    const char *reason = prologue_plan(&code, 0, prologue);
    if (reason)
        return reason;
    uint64_t patch = piece->range.start + prologue->offset;
    size_t loop_bytes = measure_loop(c, patch, patch + PATCH_BYTES);
    if (loop_bytes <= (size_t)prologue->offset + prologue->size_bytes)
        return NULL;
    /* Once the loop's closing branch has moved, nothing may reach its old copy. */
    for (size_t planned = 0; !reason && loop_bytes > planned;) {
        reason = prologue_plan(&code, loop_bytes, prologue);
        planned = loop_bytes;
        loop_bytes = measure_loop(c, patch, patch + prologue->size_bytes);
    }
    return reason;
}

static const char *why_start_is_unsafe(const Case *c, const Edge *edge)
{
    const Piece *source = survey_source(c->survey, edge);
    if (continues_frame(c, edge))
        return "other code jumps to it from inside a frame";
    /* A thunk writes just below the stack pointer. */
    if (source->uses_red_zone && !is_called(c) && !(c->piece->frame && source->frame))
        return "other code jumps to it with data below the stack pointer";
    bool is_own_part =
        rules_follow(source, c->piece) && source->symbol && is_named_as_part(source->symbol);
    return is_own_part ? entered_in_patch : NULL;
}

static const char *why_patch_is_unsafe(const Case *c, const Prologue *prologue)
{
    uint64_t start = c->piece->range.start;
    uint64_t patch = start + prologue->offset;
    bool has_loop = measure_loop(c, patch, patch + PATCH_BYTES) != 0;
    uint64_t end = patch + MAX(PATCH_BYTES, has_loop ? prologue->size_bytes : 0);
    for (uint64_t address = start; address < MAX(end, patch + prologue->size_bytes); address++) {
        if (survey_has_mark(c->survey, MARK_ACCESSED, address))
            return "the program reads or rewrites its first bytes";
    }
    for (uint64_t address = start + 1; address < end; address++) {
        if (survey_has_mark(c->survey, MARK_CALLED, address) ||
            (survey_has_mark(c->survey, MARK_REFERRED, address) &&
             survey_has_mark(c->survey, MARK_INSTRUCTION, address)))
            return "its first five bytes hold a second entrance, such as a landing pad";
    }
    const Edge *last = (const Edge *)c->survey->edges->data + c->survey->edges->len;
    for (const Edge *edge = c->edges; edge < last && edge->target < end; edge++) {
        bool is_own = survey_source(c->survey, edge) == c->piece;
        const char *reason = NULL;
        if (edge->kind == EDGE_TABLE && (is_own || edge->target != start))
            reason = "a jump table leads into its first five bytes";
        else if (!is_own)
            reason = edge->target == start ? why_start_is_unsafe(c, edge) : entered_in_patch;
        if (reason)
            return reason;
    }
    return NULL;
}

static const char *plan_patch(const Case *c, Prologue *prologue)
{
    if (image_is_writable(c->survey->image, c->piece->range.start))
        return "its code is writable, so the program may rewrite it";
    const char *reason = plan_prologue(c, prologue);
    return reason ? reason : why_patch_is_unsafe(c, prologue);
}

static HookFunction judge(const Case *c, const char *module_reason)
{
    const Piece *piece = c->piece;
    HookFunction function = {piece->range,
                             .symbol = piece->symbol ? piece->symbol->name : NULL,
                             .skip_reason = module_reason ? module_reason : why_unsafe(c),
                             .forward_address = piece->forward_address,
                             .head_address = piece->head_address,
                             .is_entry_point = piece->is_entry_point,
                             .jumps_away = piece->jumps_by_pointer || piece->jumps_to_import};
    if (!function.skip_reason)
        function.skip_reason = plan_patch(c, &function.prologue);
    else if (!module_reason && is_worth_watching(c))
        function.needs_watching = !plan_patch(c, &function.prologue);
    return function;
}

GArray *verdict_list_functions(const Survey *survey, const char *module_reason)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(HookFunction));
    Case c = {.survey = survey, .edges_end = (const Edge *)survey->edges->data};
    const Edge *last = c.edges_end + survey->edges->len;
    FOR_EACH (Piece, piece, survey->pieces) {
        c.piece = piece;
        for (c.edges = c.edges_end; c.edges < last && c.edges->target < c.piece->range.start;)
            c.edges++;
        for (c.edges_end = c.edges; c.edges_end < last && c.edges_end->target < c.piece->range.end;)
            c.edges_end++;
        if (is_function(&c)) {
            HookFunction function = judge(&c, module_reason);
            g_array_append_val(functions, function);
        }
    }
    return functions;
}

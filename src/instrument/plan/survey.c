#include "instrument/plan/survey.h"

#include "arch/prologue.h"
#include "arch/registers.h"
#include "instrument/plan/stack_walk.h"
#include "instrument/plan/tail_calls.h"
#include "instrument/plan/variants.h"

/* Code refers to all other code with 32-bit distances. */
#define CODE_LIMIT_BYTES (UINT64_C(1) << 32)

/* Past this, no branch within a piece can matter to its patch. */
#define NEAR_START_BYTES (PROLOGUE_LIMIT_BYTES + 4)

/* Instructions that were decoded lately are kept by a hash of their first bytes. */
#define KNOWN_BITS 13
#define KNOWN_KEY_BYTES 3

typedef struct KnownInstruction {
    uint64_t bytes; /* with those that followed it */
    Instruction instruction;
} KnownInstruction;

/* Data that a piece refers to, which may be a jump table. */
typedef struct TableUse {
    uint64_t address;
    uint32_t piece;
    bool is_absolute; /* its entries would be addresses, not distances from its start */
} TableUse;

typedef struct Sweep {
    Survey *survey;
    GArray *tables;
    GHashTable *exported; /* the address of each global function, by name */
    KnownInstruction *known;
    uint32_t number;
    Piece *piece;
    bool has_branched; /* the piece has an instruction so far that does not lead to the next */
} Sweep;

bool symbol_returns_twice(const char *symbol)
{
    static const char *const names[] = {"setjmp", "sigsetjmp", "vfork", "getcontext", NULL};
    return g_strv_contains(names, symbol + strspn(symbol, "_"));
}

/* The loader picks a search path, a scope and a namespace by who called it. */
static bool symbol_looks_at_caller(const char *symbol)
{
    static const char *const names[] = {"dlopen",          "dlmopen", "dlsym", "dlvsym",
                                        "dl_iterate_phdr", "mcount",  NULL};
    return g_strv_contains(names, symbol) || symbol_returns_twice(symbol);
}

static void set_mark(Survey *survey, Mark mark, uint64_t address)
{
    uint64_t offset = address - survey->image->code.start;
    if (range_holds(&survey->image->code, address))
        survey->marks[mark][offset / 8] |= 1 << offset % 8;
}

bool survey_has_mark(const Survey *survey, Mark mark, uint64_t address)
{
    uint64_t offset = address - survey->image->code.start;
    return range_holds(&survey->image->code, address) &&
           survey->marks[mark][offset / 8] >> offset % 8 & 1;
}

static void add_edge(Survey *survey, Edge edge)
{
    const Piece *source = survey_source(survey, &edge);
    if (!range_holds(&source->range, edge.target) ||
        edge.target - source->range.start < NEAR_START_BYTES)
        g_array_append_val(survey->edges, edge);
}

static bool is_in_frame(const FrameState *state)
{
    return !state->is_unknown && !frame_state_is_bare(state);
}

/* A library calls its own exported functions through its PLT too. Returns 0 for other symbols. */
static uint64_t exported_address(const Sweep *sweep, const char *symbol)
{
    return symbol ? GPOINTER_TO_SIZE(g_hash_table_lookup(sweep->exported, symbol)) : 0;
}

static void note_tail_call(Sweep *sweep, const char *symbol, uint64_t end)
{
    if (!symbol)
        return;
    sweep->piece->hands_on_caller |= symbol_looks_at_caller(symbol);
    sweep->piece->jumps_to_import = true;
    uint64_t target = exported_address(sweep, symbol);
    if (target && target != sweep->piece->range.start)
        add_edge(sweep->survey, (Edge){target, end, sweep->number, EDGE_JUMP, false});
}

static void note_target(Sweep *sweep, const Instruction *instruction, uint64_t end,
                        const FrameState *state)
{
    uint64_t target = end + instruction->immediate;
    Piece *piece = sweep->piece;
    bool is_inside = range_holds(&piece->range, target);
    if (instruction->flow == FLOW_CALL) {
        set_mark(sweep->survey, MARK_CALLED, target);
        piece->calls_own_middle |= is_inside && target != piece->range.start;
        return;
    }
    if (!is_inside)
        note_tail_call(sweep, image_stub_name(sweep->survey->image, target), end);
    EdgeKind kind = instruction->flow == FLOW_JUMP ? EDGE_JUMP : EDGE_BRANCH;
    add_edge(sweep->survey, (Edge){target, end, sweep->number, kind, is_in_frame(state)});
}

static void note_operands(Sweep *sweep, const Instruction *instruction, uint64_t end)
{
    const Image *image = sweep->survey->image;
    uint64_t address = (instruction->base == BASE_PC ? end : 0) + instruction->displacement;
    if (instruction->base == BASE_PC && instruction->effect == EFFECT_TAKES_ADDRESS) {
        set_mark(sweep->survey, MARK_REFERRED, address);
        g_array_append_vals(sweep->tables, &(TableUse){address, sweep->number, false}, 1);
    } else if (instruction->base == BASE_PC && instruction->flow == FLOW_INDIRECT_JUMP) {
        note_tail_call(sweep, g_hash_table_lookup(image->slot_names, GSIZE_TO_POINTER(address)),
                       end);
    } else if (instruction->base == BASE_ABSOLUTE && instruction->has_index && image->is_fixed) {
        g_array_append_vals(sweep->tables, &(TableUse){address, sweep->number, true}, 1);
    }
    if (instruction->base == BASE_PC && instruction->effect != EFFECT_TAKES_ADDRESS)
        set_mark(sweep->survey, MARK_ACCESSED, address);
    if (image->is_fixed)
        set_mark(sweep->survey, MARK_REFERRED, instruction->immediate);
    sweep->piece->uses_red_zone |= instruction->base == BASE_STACK && instruction->displacement < 0;
}

/* Notes where a call or a jump leaves the piece for. */
static void note_transfer(Sweep *sweep, const Instruction *instruction, uint64_t end,
                          const FrameState *state)
{
    const Image *image = sweep->survey->image;
    Piece *piece = sweep->piece;
    const char *symbol = NULL;
    uint64_t target = 0;
    if (instruction_has_target(instruction)) {
        target = end + instruction->immediate;
        symbol = image_stub_name(image, target);
    } else if (instruction->base == BASE_PC) {
        symbol = g_hash_table_lookup(image->slot_names,
                                     GSIZE_TO_POINTER(end + instruction->displacement));
    }
    piece->jumps_by_pointer |= instruction->flow == FLOW_INDIRECT_JUMP && !is_in_frame(state);
    bool is_certain = instruction_calls(instruction) || instruction_ends_flow(instruction);
    target = symbol ? exported_address(sweep, symbol) : target;
    if (target && !range_holds(&piece->range, target))
        variants_note_transfer(sweep->survey->pieces, piece, target,
                               is_certain && !sweep->has_branched);
    sweep->has_branched |= !instruction_calls(instruction);
}

/* Decoding takes most of a survey's time, and code repeats its short instructions. */
static bool decode(Sweep *sweep, const uint8_t *bytes, size_t size_bytes, Instruction *instruction)
{
    uint64_t word;
    if (size_bytes < sizeof word)
        return instruction_decode(bytes, size_bytes, instruction);
    memcpy(&word, bytes, sizeof word);
    word = GUINT64_FROM_LE(word);
    uint64_t hash = (word << (64 - 8 * KNOWN_KEY_BYTES)) * UINT64_C(0x9e3779);
    KnownInstruction *known = &sweep->known[hash >> (64 - KNOWN_BITS)];
    size_t known_bytes = known->instruction.size_bytes;
    if (known_bytes && (known->bytes ^ word) << 8 * (sizeof word - known_bytes) == 0) {
        *instruction = known->instruction;
        return true;
    }
    if (!instruction_decode(bytes, size_bytes, instruction))
        return false;
    if (instruction->size_bytes <= sizeof word)
        *known = (KnownInstruction){word, *instruction};
    return true;
}

static void sweep_piece(Sweep *sweep)
{
    Piece *piece = sweep->piece;
    const uint8_t *bytes = image_bytes(sweep->survey->image, piece->range.start).start;
    StackWalk walk;
    stack_walk_start(&walk, piece);
    const FrameState *state = stack_walk_before(&walk, piece->range.start);
    piece->starts_at_entry = frame_state_is_bare(state) && !state->has_saved_registers &&
                             !state->has_no_caller &&
                             !(piece->frame && piece->frame->fde.cie.is_signal_frame);
    bool runs_on = false;
    sweep->has_branched = false;
    for (uint64_t at = piece->range.start; at < piece->range.end;) {
        Instruction instruction;
        if (!decode(sweep, bytes + (at - piece->range.start), piece->range.end - at,
                    &instruction)) {
            piece->is_undecodable = true;
            runs_on = false;
            at++;
            continue;
        }
        set_mark(sweep->survey, MARK_INSTRUCTION, at);
        state = stack_walk_before(&walk, at);
        at += instruction.size_bytes;
        piece->reads_return_address |= frame_state_exposes_return_address(state, &instruction);
        if (instruction_has_target(&instruction))
            note_target(sweep, &instruction, at, state);
        else
            note_operands(sweep, &instruction, at);
        if (instruction.flow != FLOW_NEXT)
            note_transfer(sweep, &instruction, at, state);
        stack_walk_pass(&walk, &instruction, at);
        if (instruction.effect != EFFECT_PADDING)
            runs_on = instruction.flow == FLOW_NEXT || instruction.flow == FLOW_BRANCH;
    }
    if (runs_on && piece_has_known_end(piece)) {
        uint64_t end = piece->range.end;
        state = stack_walk_before(&walk, end);
        add_edge(sweep->survey, (Edge){end, end, sweep->number, EDGE_JUMP, is_in_frame(state)});
    }
    stack_walk_clear(&walk);
}

/* A table has no length, so it is taken to go on for as long as it could be one. An array of
 * functions is none: a jump table has some entry in the code that uses it. */
static void read_table(Survey *survey, const TableUse *use, uint64_t end)
{
    Bytes bytes = image_bytes(survey->image, use->address);
    size_t entry_bytes = use->is_absolute ? WORD_BYTES : sizeof(int32_t);
    size_t size_bytes = MIN(bytes.size_bytes, end - use->address);
    const AddressRange *user = &g_array_index(survey->pieces, Piece, use->piece).range;
    guint earlier_count = survey->edges->len;
    bool leads_inside = false;
    for (size_t at = 0; at + entry_bytes <= size_bytes; at += entry_bytes) {
        uint64_t target = use->address + code_displacement(bytes.start + at);
        if (use->is_absolute)
            memcpy(&target, bytes.start + at, sizeof target);
        if (!survey_has_mark(survey, MARK_INSTRUCTION, target))
            break;
        leads_inside |= target > user->start && target < user->end;
        /* clang points the cases that cannot happen at the function's end. */
        if (target != user->end)
            add_edge(survey, (Edge){target, user->end, use->piece, EDGE_TABLE, false});
    }
    if (use->is_absolute && !leads_inside)
        g_array_set_size(survey->edges, earlier_count);
}

static void read_tables(Survey *survey, GArray *tables)
{
    g_array_sort(tables, compare_addresses);
    const TableUse *uses = (const TableUse *)tables->data;
    uint64_t end = UINT64_MAX;
    for (guint i = tables->len; i--;) {
        const TableUse *later = i + 1 < tables->len ? &uses[i + 1] : NULL;
        if (later && later->address != uses[i].address)
            end = later->address;
        if (!later || later->address != uses[i].address || later->piece != uses[i].piece)
            read_table(survey, &uses[i], end);
    }
}

static void mark_symbols(Sweep *sweep, GArray *symbols)
{
    FOR_EACH (const Symbol, symbol, symbols) {
        if (symbol->unit || symbol->is_stub)
            continue;
        set_mark(sweep->survey, MARK_REFERRED, symbol->range.start);
        g_hash_table_insert(sweep->exported, (void *)symbol->name,
                            GSIZE_TO_POINTER(symbol->range.start));
    }
}

static void mark_pointers(Survey *survey)
{
    g_autoptr(GArray) pointers = g_array_copy(survey->image->pointers);
    FOR_EACH (CodeFde, fde, survey->frames)
        frame_add_landing_pads(&fde->fde, survey->image, pointers);
    FOR_EACH (uint64_t, address, pointers)
        set_mark(survey, MARK_REFERRED, *address);
}

Survey *survey_new(const Image *image, SymbolTable *symbols)
{
    Survey *survey = g_new0(Survey, 1);
    survey->image = image;
    survey->frames = frames_read(image);
    survey->pieces = pieces_find(image, survey->frames, symbols);
    survey->edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    uint64_t code_bytes = image->code.end - image->code.start;
    if (code_bytes > CODE_LIMIT_BYTES) {
        g_array_set_size(survey->pieces, 0);
        return survey;
    }
    for (int mark = 0; mark < MARK_COUNT; mark++)
        survey->marks[mark] = g_malloc0(code_bytes / 8 + 1);

    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(TableUse));
    g_autoptr(GHashTable) exported = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree KnownInstruction *known = g_new0(KnownInstruction, 1 << KNOWN_BITS);
    Sweep sweep = {.survey = survey, .tables = tables, .exported = exported, .known = known};
    mark_symbols(&sweep, symbol_table_symbols(symbols));
    mark_symbols(&sweep, symbol_table_aliases(symbols));
    mark_pointers(survey);
    for (; sweep.number < survey->pieces->len; sweep.number++) {
        sweep.piece = &g_array_index(survey->pieces, Piece, sweep.number);
        sweep_piece(&sweep);
    }
    read_tables(survey, tables);
    g_array_sort(survey->edges, compare_addresses);
    tail_calls_follow(survey);
    return survey;
}

void survey_free(Survey *survey)
{
    for (int mark = 0; mark < MARK_COUNT; mark++)
        g_free(survey->marks[mark]);
    g_array_unref(survey->edges);
    g_array_unref(survey->pieces);
    g_array_unref(survey->frames);
    g_free(survey);
}

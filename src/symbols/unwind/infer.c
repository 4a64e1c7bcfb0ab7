/* The instructions are followed from the address to a return, which needs no symbols. A function
 * that never returns is followed from its prologue to the address instead. Nothing marks a call
 * that does not return, so a path may run on into the next function. Such a path gives itself away:
 * by its rule, the stack was not aligned at that call. */
#include "symbols/unwind/infer.h"

#include <unistd.h>

#include "arch/stack_effect.h"

#define CALL_ALIGNMENT_BYTES 16
#define INSTRUCTION_LIMIT 2048        /* of one search */
#define TOTAL_INSTRUCTION_LIMIT 32768 /* of all searches for one address */
#define PROLOGUE_DISTANCE_BYTES 4096
#define PROLOGUE_INSTRUCTION_LIMIT 8
#define RUN_UP_BYTES 64
#define FRAME_LIMIT_BYTES (1 << 30)

/* After popping a register, an indirect jump within this many instructions is a tail call. */
#define EPILOGUE_INSTRUCTION_LIMIT 3

#define NOWHERE REGISTER_COUNT

/* An offset from what the stack or frame pointer was at the start of the path. */
typedef struct Place {
    uint8_t base;
    int64_t offset;
} Place;

typedef struct Path {
    uint64_t address;
    Place stack;
    Place frame;
    Place pushed[PRESERVED_REGISTER_COUNT]; /* where each was first pushed */
    Place popped[PRESERVED_REGISTER_COUNT]; /* from where each was last popped */
    Place last_push;
    uint16_t call_residues; /* a bit for the stack pointer at each call, modulo the alignment */
    int since_pop_count;
    bool has_lost_frame; /* the frame pointer has been overwritten, and not popped since */
    bool has_pushed_lost_frame;
} Path;

typedef struct Search {
    const Binary *binary;
    int64_t word_bytes;
    uint64_t block_address;
    ssize_t block_bytes;
    uint8_t block[PAGE_BYTES];
    GArray *paths; /* that wait at the targets of branches */
    GHashTable *visited;
    int instruction_count;
    UnwindRule doubtful; /* for want of a better one */
} Search;

static bool decode(Search *search, uint64_t address, StackEffect *effect)
{
    const CodeSegment *segment = ranges_find(search->binary->segments, address);
    if (!segment)
        return false;
    ssize_t wanted_bytes = MIN(CODE_AFTER_BYTES, segment->range.end - address);
    if (address < search->block_address ||
        address + wanted_bytes > search->block_address + search->block_bytes) {
        uint64_t start = address - MIN(address - segment->range.start, sizeof search->block / 4);
        ssize_t size_bytes = pread(search->binary->fd, search->block,
                                   MIN(sizeof search->block, segment->range.end - start),
                                   segment->file_offset + (start - segment->range.start));
        search->block_address = start;
        search->block_bytes = MAX(size_bytes, 0);
    }
    ssize_t offset = address - search->block_address;
    return offset < search->block_bytes &&
           stack_effect_decode(search->block + offset, search->block_bytes - offset,
                               search->binary->is_32_bit, effect);
}

static Place moved(Place place, int64_t amount)
{
    return (Place){place.base, place.offset + amount};
}

/* The index of a register among the preserved ones; or negative. */
static int preserved_index(const Search *search, Register number)
{
    const uint8_t *preserved = preserved_registers_of(search->binary->is_32_bit);
    const uint8_t *place = memchr(preserved, number, PRESERVED_REGISTER_COUNT);
    return place ? (int)(place - preserved) : -1;
}

static void push(const Search *search, Path *path, Register number)
{
    path->last_push = path->stack = moved(path->stack, -search->word_bytes);
    int index = preserved_index(search, number);
    if (index < 0 || path->pushed[index].base != NOWHERE)
        return;
    path->pushed[index] = path->stack;
    if (number == REGISTER_FRAME)
        path->has_pushed_lost_frame = path->has_lost_frame;
}

/* Popping what the path has pushed, as a function does that a tail call reaches, tells nothing. */
static void pop(const Search *search, Path *path, Register number)
{
    Place place = path->stack;
    path->stack.offset += search->word_bytes;
    int index = preserved_index(search, number);
    if (index < 0)
        return;
    Place *pushed = &path->pushed[index];
    bool was_pushed = pushed->base == place.base && pushed->offset == place.offset;
    if (was_pushed)
        pushed->base = NOWHERE;
    else
        path->popped[index] = place;
    path->since_pop_count = 0;
    if (number == REGISTER_FRAME) {
        path->frame.base = NOWHERE;
        path->has_lost_frame = was_pushed && path->has_pushed_lost_frame;
    }
}

static void note_call(Path *path)
{
    if (path->stack.base == REGISTER_STACK)
        path->call_residues |= 1 << (path->stack.offset & (CALL_ALIGNMENT_BYTES - 1));
}

static void apply(const Search *search, Path *path, const StackEffect *effect)
{
    path->since_pop_count++;
    switch (effect->change) {
    case CHANGE_PUSH:
        push(search, path, effect->number);
        break;
    case CHANGE_POP:
        pop(search, path, effect->number);
        break;
    case CHANGE_STACK_BY:
        path->stack.offset += effect->amount;
        break;
    case CHANGE_STACK_FROM_FRAME:
        path->stack = moved(path->frame, effect->amount);
        break;
    case CHANGE_FRAME_FROM_STACK:
        path->frame = moved(path->stack, effect->amount);
        break;
    case CHANGE_LEAVE:
        path->stack = path->frame;
        pop(search, path, REGISTER_FRAME);
        break;
    case CHANGE_LOSES_STACK:
        path->stack.base = NOWHERE;
        break;
    case CHANGE_LOSES_FRAME:
        path->has_lost_frame = true;
        path->frame.base = NOWHERE;
        break;
    case CHANGE_NONE:
        break;
    }
}

static void start_search(Search *search, uint64_t address, bool is_return)
{
    Path path = {address, .stack = {REGISTER_STACK, 0}, .frame = {REGISTER_FRAME, 0},
                 .last_push = {NOWHERE, 0}, .since_pop_count = EPILOGUE_INSTRUCTION_LIMIT};
    for (int i = 0; i < PRESERVED_REGISTER_COUNT; i++)
        path.pushed[i].base = path.popped[i].base = NOWHERE;
    if (is_return)
        note_call(&path);
    g_hash_table_remove_all(search->visited);
    g_array_set_size(search->paths, 0);
    g_array_append_val(search->paths, path);
}

/* Follows a path until it leaves the function or, if `goal` is not 0, until it is there. */
static bool follow(Search *search, Path *path, uint64_t goal)
{
    StackEffect effect;
    while (path->address != goal) {
        if (g_hash_table_size(search->visited) == INSTRUCTION_LIMIT ||
            !g_hash_table_add(search->visited, GSIZE_TO_POINTER(path->address)) ||
            !decode(search, path->address, &effect))
            return false;
        search->instruction_count++;
        path->address += effect.size_bytes;
        switch (effect.flow) {
        case FLOW_BRANCH:
        case FLOW_ODD_BRANCH:
            g_array_append_vals(search->paths, path, 1);
            g_array_index(search->paths, Path, search->paths->len - 1).address += effect.amount;
            break;
        case FLOW_JUMP:
            path->address += effect.amount;
            break;
        case FLOW_CALL:
        case FLOW_INDIRECT_CALL:
            /* 32-bit code calls the next instruction to learn its own address. */
            if (effect.flow == FLOW_CALL && !effect.amount)
                path->stack.offset -= search->word_bytes;
            else
                note_call(path);
            break;
        case FLOW_INDIRECT_JUMP:
            return !goal && (effect.jumps_through_variable ||
                             path->since_pop_count < EPILOGUE_INSTRUCTION_LIMIT);
        case FLOW_RETURN:
            return !goal;
        case FLOW_ODD_RETURN:
        case FLOW_STOP:
            return false;
        default:
            apply(search, path, &effect);
        }
    }
    return goal != 0;
}

static bool next_path(Search *search, uint64_t goal, Path *path)
{
    while (search->paths->len) {
        *path = g_array_index(search->paths, Path, search->paths->len - 1);
        g_array_set_size(search->paths, search->paths->len - 1);
        if (follow(search, path, goal))
            return true;
    }
    return false;
}

/* `cfa` and `saved` are from the start of the path. `base` is where the rule's register points, and
 * what lies below `floor` is not on the stack yet. */
static UnwindRule make_rule(const Search *search, Place cfa, Place base, const Place *saved,
                            int64_t floor)
{
    int64_t offset = cfa.offset - base.offset;
    if (offset <= 0 || offset > FRAME_LIMIT_BYTES)
        return (UnwindRule){.kind = RULE_NONE};
    UnwindRule rule = {RULE_INFERRED, base.base, .cfa_offset = (int32_t)offset};
    for (int i = 0; i < PRESERVED_REGISTER_COUNT; i++) {
        int64_t slot = (saved[i].offset - cfa.offset) / search->word_bytes;
        if (saved[i].base == cfa.base && saved[i].offset >= floor && slot < -1 && slot >= INT8_MIN)
            rule.saved[rule.saved_count++] =
                (SavedRegister){preserved_registers_of(search->binary->is_32_bit)[i], (int8_t)slot};
    }
    return rule;
}

static bool calls_are_aligned(const Path *path, Place cfa)
{
    return cfa.base != REGISTER_STACK ||
           !(path->call_residues & ~(1 << (cfa.offset & (CALL_ALIGNMENT_BYTES - 1))));
}

static UnwindRule infer_from_return(Search *search, uint64_t address, bool is_return)
{
    start_search(search, address, is_return);
    for (Path path; next_path(search, 0, &path);) {
        bool returns_elsewhere =
            path.last_push.base == path.stack.base && path.last_push.offset == path.stack.offset;
        if (path.stack.base == NOWHERE || returns_elsewhere || path.has_lost_frame)
            continue;
        Place cfa = moved(path.stack, search->word_bytes);
        UnwindRule rule = make_rule(search, cfa, (Place){cfa.base, 0}, path.popped,
                                    cfa.base == REGISTER_STACK ? 0 : INT64_MIN);
        if (rule.kind && calls_are_aligned(&path, cfa))
            return rule;
        if (!search->doubtful.kind)
            search->doubtful = rule;
    }
    return (UnwindRule){.kind = RULE_NONE};
}

/* A function's start follows the end of another, or padding, and soon grows the stack. */
static bool may_start_function(Search *search, uint64_t address)
{
    StackEffect effect;
    bool grows = false;
    uint64_t next = address;
    for (int count = 0; !grows; count++, next += effect.size_bytes) {
        if (count == PROLOGUE_INSTRUCTION_LIMIT || !decode(search, next, &effect) ||
            effect.flow != FLOW_NEXT || effect.is_padding)
            return false;
        grows =
            effect.change == CHANGE_PUSH || (effect.change == CHANGE_STACK_BY && effect.amount < 0);
    }
    return true;
}

static bool ends_function(const StackEffect *effect)
{
    return effect->is_padding || (effect->flow != FLOW_NEXT && effect->flow != FLOW_BRANCH &&
                                  effect->flow != FLOW_KERNEL);
}

static UnwindRule infer_from_start(Search *search, uint64_t start, uint64_t address)
{
    start_search(search, start, false);
    Path path;
    Place cfa = {REGISTER_STACK, search->word_bytes};
    if (!next_path(search, address, &path))
        return (UnwindRule){.kind = RULE_NONE};
    note_call(&path);
    bool has_stack = path.stack.base == REGISTER_STACK;
    if (!calls_are_aligned(&path, cfa) || !(has_stack || path.frame.base == REGISTER_STACK))
        return (UnwindRule){.kind = RULE_NONE};
    return make_rule(search, cfa,
                     has_stack ? path.stack : (Place){REGISTER_FRAME, path.frame.offset},
                     path.pushed, INT64_MIN);
}

/* Decoding that begins inside an instruction soon falls into step with the real instructions. */
static bool starts_instruction(Search *search, uint64_t address)
{
    uint64_t next = address - MIN(address, RUN_UP_BYTES);
    for (StackEffect effect; next < address; search->instruction_count++)
        next += decode(search, next, &effect) ? effect.size_bytes : 1;
    return next == address;
}

/* The last byte of an instruction may look like a return, and so like the end of a function. */
static UnwindRule infer_from_prologue(Search *search, uint64_t address)
{
    UnwindRule unconfirmed = {.kind = RULE_NONE};
    for (uint64_t before = 1; before < MIN(address, PROLOGUE_DISTANCE_BYTES) &&
                              search->instruction_count < TOTAL_INSTRUCTION_LIMIT;
         before++) {
        StackEffect effect;
        if (!decode(search, address - before, &effect) || !ends_function(&effect) ||
            effect.size_bytes >= before)
            continue;
        uint64_t start = address - before + effect.size_bytes;
        UnwindRule rule = may_start_function(search, start)
                              ? infer_from_start(search, start, address)
                              : (UnwindRule){.kind = RULE_NONE};
        if (rule.kind && starts_instruction(search, address - before))
            return rule;
        if (!unconfirmed.kind)
            unconfirmed = rule;
    }
    return unconfirmed;
}

UnwindRule unwind_infer_rule(const Binary *binary, uint64_t address, bool is_return)
{
    g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(Path));
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    Search search = {.binary = binary,
                     .word_bytes = binary->is_32_bit ? COMPAT_WORD_BYTES : WORD_BYTES,
                     .paths = paths,
                     .visited = visited};
    UnwindRule rule = infer_from_return(&search, address, is_return);
    if (!rule.kind)
        rule = infer_from_prologue(&search, address);
    return rule.kind ? rule : search.doubtful;
}

#include "symbols/unwind/unwinder.h"

#include "symbols/go/go_unwind.h"
#include "symbols/jit/code.h"
#include "symbols/pe/pe_unwind.h"
#include "symbols/unwind/frame_pointer.h"
#include "symbols/unwind/guess.h"
#include "symbols/unwind/infer.h"
#include "symbols/unwind/table.h"

#define CACHE_BITS 16

/* One address has two meanings: as a return address it stands for the call before it. */
#define RETURN_ADDRESS_BIT (UINT64_C(1) << 63)

/* All that a walk needs to know of one address in one process. */
typedef struct CodeSite {
    uint64_t key;
    uint64_t space_version;
    int64_t frame_id; /* 0 in the probe, which is not shown */
    UnwindRule rule;
    bool is_planted;      /* a return address that no call pushed */
    bool is_checked;      /* the rule has been compared with the code */
    bool is_borrowed;     /* the root of what the recorder runs on a thread of the title */
    bool is_continuation; /* this frame and its callee are instrument/patch/continuation.h's */
} CodeSite;

struct Unwinder {
    FrameIdentifier *identify;
    DebugSearch *search; /* or NULL */
    GHashTable *tables;  /* Binary to UnwindTable */
    GHashTable *layouts; /* FrameLayout, by frame id */
    WindowsRules *windows;
    CodeSite *cache; /* direct-mapped */
};

Unwinder *unwinder_new(FrameIdentifier *identify)
{
    Unwinder *unwinder = g_new0(Unwinder, 1);
    unwinder->identify = identify;
    unwinder->tables = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)unwind_table_free);
    unwinder->layouts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    unwinder->windows = windows_rules_new();
    unwinder->cache = g_new0(CodeSite, 1 << CACHE_BITS);
    return unwinder;
}

void unwinder_use_debug_files(Unwinder *unwinder, char **symbol_paths)
{
    unwinder->search = debug_search_new_quick(symbol_paths);
}

void unwinder_free(Unwinder *unwinder)
{
    g_hash_table_unref(unwinder->tables);
    g_clear_pointer(&unwinder->search, debug_search_free);
    g_hash_table_unref(unwinder->layouts);
    windows_rules_free(unwinder->windows);
    g_free(unwinder->cache);
    g_free(unwinder);
}

static UnwindTable *table_of(Unwinder *unwinder, const Binary *binary)
{
    UnwindTable *table = g_hash_table_lookup(unwinder->tables, binary);
    if (!table) {
        table = unwind_table_new(binary, unwinder->search);
        g_hash_table_insert(unwinder->tables, (void *)binary, table);
    }
    return table;
}

/* Sets the site's rule, and returns the address that names it. */
static uint64_t study_binary(Unwinder *unwinder, const Binary *binary, uint64_t address,
                             bool is_return, CodeSite *site)
{
    CodeWindow code;
    bool has_code = binary_read_code(binary, address, &code);
    if (windows_rules_find(unwinder->windows, binary, address, is_return, &code, &site->rule))
        return address - is_return;
    int signal_offset = binary->is_32_bit                 ? code_32_bit_signal_offset(&code)
                        : code_returns_from_signal(&code) ? SIGNAL_REGISTERS_OFFSET_BYTES
                                                          : 0;
    if (has_code && signal_offset) {
        site->rule = (UnwindRule){.kind = RULE_SIGNAL, .cfa_offset = signal_offset};
        return address;
    }
    site->is_continuation = is_return && has_code && code_follows_signal_return(&code);
    UnwindRule rule = unwind_table_find(table_of(unwinder, binary), address - is_return);
    if (rule.kind == RULE_NONE && has_code)
        rule = is_return && code_starts_thread(&code)
                   ? (UnwindRule){.kind = RULE_ROOT}
                   : unwind_infer_rule(binary, address, is_return);
    bool has_own_way_out = rule.kind == RULE_GENERAL || go_rule_is_root(&rule);
    /* makecontext and its like start a fiber by planting the address of their exit routine. */
    site->is_planted = is_return && has_code && !has_own_way_out && !code_follows_call(&code);
    site->rule = site->is_planted ? (UnwindRule){.kind = RULE_ROOT} : rule;
    return site->is_planted ? address : address - is_return;
}

/* Returns NULL for a return address that points at no code. */
static G_GNUC_NO_INLINE const CodeSite *study_site(Unwinder *unwinder, const StackCopy *copy,
                                                   uint64_t pc, bool is_return, CodeSite *site)
{
    uint64_t key = is_return ? pc | RETURN_ADDRESS_BIT : pc;
    CodePlace place = redirects_follow(copy->space->redirects, pc, is_return);
    pc = place.pc;
    is_return = place.is_return;
    const Mapping *mapping = address_space_find(copy->space, pc - is_return);
    if (!mapping && is_return)
        return NULL;
    /* An address outside every mapping may yet get one, so it must not be found in the cache. */
    *site = (CodeSite){.key = key, .space_version = mapping ? copy->space->version : 0};
    const Binary *binary = mapping ? mapping->binary : NULL;
    uint64_t address = pc - is_return;
    OwnCodeKind own = own_code_find(copy->own_code, mapping, address);
    if (own) {
        site->is_borrowed = own == OWN_CODE_BORROWED;
        site->rule.kind = site->is_borrowed ? RULE_ROOT : RULE_STUB;
        site->frame_id = unwinder->identify(NULL, OWN_CODE_ADDRESS, copy->context);
        return site;
    }
    const JitSymbol *generated = jit_code_find_over(copy->space->jit, binary, address);
    if (generated) {
        binary = NULL;
        site->rule = jit_code_rule(copy->space->jit, generated, pc, is_return);
    }
    if (binary)
        address =
            study_binary(unwinder, binary, mapping_link_address(mapping, pc), is_return, site);
    site->frame_id = place.is_hidden || site->is_continuation
                         ? 0
                         : unwinder->identify(binary, address, copy->context);
    return site;
}

static const CodeSite *find_site(Unwinder *unwinder, const StackCopy *copy, uint64_t pc,
                                 bool is_return)
{
    uint64_t key = is_return ? pc | RETURN_ADDRESS_BIT : pc;
    uint64_t version = copy->space->version;
    uint64_t hash = (key + (version << 20)) * UINT64_C(0x9e3779b97f4a7c15);
    CodeSite *site = &unwinder->cache[hash >> (64 - CACHE_BITS)];
    if (G_LIKELY(site->key == key && site->space_version == version && !(pc & RETURN_ADDRESS_BIT)))
        return site;
    return study_site(unwinder, copy, pc, is_return, site);
}

/* A saved register that was not copied lies below the stack pointer: an epilogue has popped it, so
 * the register has its caller's value already. */
static StepResult step_simple(const UnwindRule *rule, UnwindState *state)
{
    uint64_t cfa = state->registers[rule->cfa_register] + rule->cfa_offset;
    uint64_t word_bytes = unwind_word_bytes(state);
    if (cfa <= state->registers[REGISTER_STACK] ||
        !unwind_state_read(state, cfa - word_bytes, &state->registers[REGISTER_PC]))
        return STEP_FAILED;
    for (const SavedRegister *saved = rule->saved; saved < rule->saved + rule->saved_count; saved++)
        unwind_state_peek(state, cfa + saved->slot * word_bytes, &state->registers[saved->number]);
    state->registers[REGISTER_STACK] = cfa;
    return STEP_RETURNED;
}

static StepResult step_general(const GeneralRule *rule, UnwindState *state)
{
    uint64_t cfa;
    if (!unwind_expression_frame(&rule->cfa, state, &cfa))
        return STEP_FAILED;
    uint64_t caller[REGISTER_COUNT];
    memcpy(caller, state->registers, sizeof caller);
    caller[REGISTER_STACK] = cfa;
    if (!unwind_expression_register(&rule->registers[REGISTER_PC], state, cfa,
                                    &caller[REGISTER_PC]))
        return STEP_FAILED;
    for (int number = 0; number < REGISTER_PC; number++) {
        if (rule->registers[number].count)
            unwind_expression_register(&rule->registers[number], state, cfa, &caller[number]);
    }
    state->ran_out = false;
    if (caller[REGISTER_PC] == state->registers[REGISTER_PC] &&
        caller[REGISTER_STACK] == state->registers[REGISTER_STACK])
        return STEP_FAILED;
    memcpy(state->registers, caller, sizeof caller);
    return rule->is_signal_frame ? STEP_INTERRUPTED : STEP_RETURNED;
}

static StepResult step_signal(const UnwindRule *rule, UnwindState *state)
{
    uint64_t address = state->registers[REGISTER_STACK] + rule->cfa_offset;
    const uint8_t *order = state->is_32_bit ? compat_signal_register_order : signal_register_order;
    uint64_t caller[REGISTER_COUNT] = {0};
    for (int i = 0; i < (state->is_32_bit ? COMPAT_SIGNAL_REGISTER_COUNT : REGISTER_COUNT); i++) {
        if (!unwind_state_read(state, address + i * unwind_word_bytes(state), &caller[order[i]]))
            return STEP_FAILED;
    }
    memcpy(state->registers, caller, sizeof caller);
    return STEP_INTERRUPTED;
}

static StepResult step(const UnwindRule *rule, const AddressSpace *space, UnwindState *state,
                       bool is_return)
{
    if (G_LIKELY(rule->kind == RULE_SIMPLE))
        return step_simple(rule, state);
    switch (rule->kind) {
    case RULE_ROOT:
        return STEP_ROOT;
    case RULE_GO:
        return go_step(rule, state, is_return);
    case RULE_GENERAL:
        return step_general(rule->general, state);
    case RULE_SIGNAL:
        return step_signal(rule, state);
    case RULE_WINDOWS:
        return windows_step(rule->windows, space, state);
    case RULE_OSR:
        return unwind_guess_replaced(space, state);
    case RULE_STUB:
        return unwind_guess_stub(space, state);
    default:
        return is_return ? unwind_guess_caller(space, state) : unwind_guess_leaf(space, state);
    }
}

/* An inferred rule counts only if it leads to an address that follows a call, which cannot be
 * checked in generated code. The builtins of V8, which that code calls, keep no usual frames. The
 * rule is taken by value, since looking at the caller may replace it in the cache. */
static G_GNUC_NO_INLINE StepResult step_inferred(Unwinder *unwinder, const StackCopy *copy,
                                                 UnwindRule rule, UnwindState *state,
                                                 bool is_return)
{
    UnwindState caller = *state;
    if (step_simple(&rule, &caller) == STEP_FAILED) {
        state->ran_out = caller.ran_out;
        return STEP_FAILED;
    }
    uint64_t pc = caller.registers[REGISTER_PC];
    const Mapping *mapping =
        address_space_find(copy->space, redirects_follow(copy->space->redirects, pc, true).pc);
    const CodeSite *site = mapping && mapping->binary ? find_site(unwinder, copy, pc, true) : NULL;
    if (!site || site->is_planted)
        return step(&rule, copy->space, state, is_return);
    *state = caller;
    return STEP_GUESSED;
}

/* Goes on with the return addresses that the kernel found by frame pointers. The copy has the first
 * links of that chain, which tell where in it the walk has got to. */
static bool follow_chain(Unwinder *unwinder, const StackCopy *copy, const UnwindState *state,
                         CallStack *stack)
{
    size_t next = 1;
    for (uint64_t frame = copy->registers[REGISTER_FRAME];
         frame != state->registers[REGISTER_FRAME]; next++) {
        if (next >= copy->chain_length || !unwind_state_peek(state, frame, &frame))
            return false;
    }
    for (; next < copy->chain_length && stack->depth < UNWIND_DEPTH_LIMIT; next++) {
        const CodeSite *site = find_site(unwinder, copy, copy->chain[next], true);
        if (!site || site->rule.kind != RULE_GO || !site->frame_id)
            return false;
        if (stack->frame_ends)
            stack->frame_ends[stack->depth] = 0;
        stack->frame_ids[stack->depth++] = site->frame_id;
        if (!go_rule_keeps_chain(&site->rule))
            return go_rule_is_root(&site->rule);
    }
    return false;
}

/* A fiber made by hand ends in a return address of zero. So does a page that could not be copied,
 * but that has nothing else in it either. */
static bool ends_in_zero(const UnwindState *state)
{
    uint64_t slot = state->registers[REGISTER_STACK] - unwind_word_bytes(state);
    uint64_t page = slot - slot % PAGE_BYTES;
    for (uint64_t offset = 0; offset < PAGE_BYTES; offset += WORD_BYTES) {
        uint64_t word;
        if (unwind_state_peek(state, page + (slot - offset) % PAGE_BYTES, &word) && word)
            return true;
    }
    return false;
}

/* The innermost frame that has a frame pointer may lack it, if no callee has saved it. */
static G_GNUC_NO_INLINE void recover_frame_pointer(Unwinder *unwinder, const StackCopy *copy,
                                                   const CodeSite *site, UnwindState *state)
{
    uint64_t pc = state->registers[REGISTER_PC];
    const Mapping *mapping = address_space_find(copy->space, pc - 1);
    if (site->rule.kind != RULE_SIMPLE || site->rule.cfa_register != REGISTER_FRAME || !mapping ||
        !mapping->binary || state->is_32_bit)
        return;
    FrameLayout *layout = g_hash_table_lookup(unwinder->layouts, GSIZE_TO_POINTER(site->frame_id));
    if (!layout) {
        uint64_t address = mapping_link_address(mapping, pc);
        uint64_t start = unwind_table_function(table_of(unwinder, mapping->binary), address - 1);
        layout = g_new(FrameLayout, 1);
        *layout = frame_layout_read(mapping->binary, start ? start : address, address);
        g_hash_table_insert(unwinder->layouts, GSIZE_TO_POINTER(site->frame_id), layout);
    }
    frame_pointer_recover(copy->space, layout, state);
}

static bool walk(Unwinder *unwinder, const StackCopy *copy, UnwindState *state, CallStack *stack)
{
    StepResult last = STEP_INTERRUPTED;
    for (size_t steps = 0; last != STEP_FAILED && last != STEP_ROOT; steps++) {
        if (steps == UNWIND_DEPTH_LIMIT) {
            state->ran_out = true;
            return false;
        }
        uint64_t pc = state->registers[REGISTER_PC];
        bool is_return = last != STEP_INTERRUPTED;
        const CodeSite *site = find_site(unwinder, copy, pc, is_return);
        if (!site)
            return pc == 0 && last == STEP_RETURNED && ends_in_zero(state);
        if ((site->is_planted || site->is_borrowed) && last == STEP_GUESSED)
            return false;
        if (G_UNLIKELY(site->is_borrowed))
            state->top = 0;
        if (G_UNLIKELY(site->is_continuation) && stack->depth)
            stack->depth--;
        int64_t frame_id = stack->frame_ids[stack->depth] = site->frame_id;
        if (G_UNLIKELY(state->registers[REGISTER_FRAME] == REGISTER_UNKNOWN))
            recover_frame_pointer(unwinder, copy, site, state);
        last = G_UNLIKELY(site->rule.kind == RULE_INFERRED)
                   ? step_inferred(unwinder, copy, site->rule, state, is_return)
                   : step(&site->rule, copy->space, state, is_return);
        if (G_UNLIKELY(stack->frame_pcs))
            stack->frame_pcs[stack->depth] = pc;
        if (G_UNLIKELY(stack->frame_ends))
            stack->frame_ends[stack->depth] = state->registers[REGISTER_STACK];
        stack->depth += frame_id != 0;
    }
    return last == STEP_ROOT ||
           (state->go.needs_chain && follow_chain(unwinder, copy, state, stack));
}

/* Assembly often has rules that leave out its pushes. Where a rule has led nowhere and the code
 * says otherwise, the code's rule replaces it. Returns whether it did. */
static G_GNUC_NO_INLINE bool correct_leaf_rule(Unwinder *unwinder, const StackCopy *copy)
{
    uint64_t pc = copy->registers[REGISTER_PC];
    CodeSite *site = (CodeSite *)find_site(unwinder, copy, pc, false);
    const Mapping *mapping = address_space_find(copy->space, pc);
    if (site->rule.kind != RULE_SIMPLE || site->is_checked || !mapping || !mapping->binary)
        return false;
    site->is_checked = true;
    UnwindRule rule = unwind_infer_rule(mapping->binary, mapping_link_address(mapping, pc), false);
    if (!rule.kind || rule.cfa_register != site->rule.cfa_register ||
        rule.cfa_offset == site->rule.cfa_offset)
        return false;
    site->rule = rule;
    return true;
}

static bool walk_copy(Unwinder *unwinder, const StackCopy *copy, CallStack *stack)
{
    UnwindState state;
    memcpy(state.registers, copy->registers, sizeof state.registers);
    state.stack = copy->stack;
    state.interrupted = copy->interrupted;
    state.top = copy->registers[REGISTER_STACK];
    state.ran_out = state.has_left_copy = false;
    state.is_32_bit = copy->is_32_bit;
    state.go = (GoState){.stacks = copy->go};
    stack->depth = 0;
    bool complete = walk(unwinder, copy, &state, stack);
    stack->ran_out = !complete && state.ran_out && !state.has_left_copy;
    stack->top = state.top;
    stack->has_go = state.go.was_met;
    return complete;
}

bool unwinder_walk(Unwinder *unwinder, const StackCopy *copy, CallStack *stack)
{
    bool complete = walk_copy(unwinder, copy, stack);
    if (G_UNLIKELY(stack->depth == 1) && !stack->ran_out && correct_leaf_rule(unwinder, copy))
        complete = walk_copy(unwinder, copy, stack);
    return complete;
}

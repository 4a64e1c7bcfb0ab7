#include "symbols/go/go_unwind.h"

/* How far below the system stack's entry a function that has switched to it can be: it aligns the
 * stack pointer, and makes room for two words or, up to Go 1.20, for eight. */
#define SWITCH_ROOM_BYTES 32
#define OLD_SWITCH_ROOM_BYTES 80

/* No function has switched stacks this soon, and each has set its frame pointer after it. */
#define PROLOGUE_BYTES 14

typedef enum GoRole {
    GO_PLAIN,
    GO_ROOT,
    GO_INJECTED,  /* a signal's handler has made the interrupted code seem to call it */
    GO_YIELDS,    /* gives the thread to other goroutines */
    GO_MOVES_SP,  /* keeps only its frame pointer, as around a call of the vDSO */
    GO_SWITCHES,  /* runs a function on the system stack, for the goroutine */
    GO_GROWS,     /* the same, but saves its caller's position in place of its own */
    GO_SCHEDULES, /* leaves the goroutine for good */
    GO_CALLS_BACK /* runs a function on the goroutine's stack, for C code */
} GoRole;

static const struct {
    const char *name;
    GoRole role;
} roles[] = {{"runtime.systemstack", GO_SWITCHES},
             {"runtime.asmcgocall", GO_SWITCHES},
             {"runtime.morestack", GO_GROWS},
             {"runtime.mcall", GO_SCHEDULES},
             {"runtime.cgocallback", GO_CALLS_BACK},
             {"runtime.goschedImpl", GO_YIELDS},
             {"runtime.preemptPark", GO_YIELDS},
             {"runtime.asyncPreempt", GO_INJECTED},
             {"runtime.sigpanic", GO_INJECTED},
             {"runtime.sigtramp", GO_PLAIN},
             {"runtime.clone", GO_PLAIN}};

static GoRole role_of(const GoFunction *function, uint64_t address)
{
    GoRole role = function->is_top_frame ? GO_ROOT : function->writes_sp ? GO_MOVES_SP : GO_PLAIN;
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++) {
        /* A wrapper between the two calling conventions has the name of what it wraps. */
        if (g_str_equal(function->name, roles[i].name) &&
            (function->writes_sp || roles[i].role < GO_MOVES_SP))
            role = roles[i].role;
    }
    return role >= GO_MOVES_SP && address - function->range.start < PROLOGUE_BYTES ? GO_PLAIN
                                                                                   : role;
}

bool go_rule_find(const GoTable *table, uint64_t address, UnwindRule *rule)
{
    GoFunction function;
    if (!go_table_find(table, address, &function))
        return false;
    if (g_str_has_prefix(function.name, "runtime.sigreturn")) {
        *rule = (UnwindRule){.kind = RULE_SIGNAL, .cfa_offset = SIGNAL_REGISTERS_OFFSET_BYTES};
        return true;
    }
    int64_t frame_bytes = go_table_frame_bytes(table, &function, address);
    *rule = (UnwindRule){.kind = RULE_GO,
                         .cfa_offset = (int32_t)frame_bytes,
                         .go_role = role_of(&function, address)};
    return frame_bytes >= 0;
}

bool go_rule_is_root(const UnwindRule *rule)
{
    return rule->kind == RULE_GO && rule->go_role == GO_ROOT;
}

bool go_rule_keeps_chain(const UnwindRule *rule)
{
    return rule->kind == RULE_GO && rule->cfa_offset > 0 && rule->go_role <= GO_SWITCHES;
}

/* A frame that is not empty has its caller's frame pointer just below the return address. The step
 * counts as a guess, so that the walk checks the address, and takes no zero for a root. */
static StepResult return_from(UnwindState *state, uint64_t sp, int64_t frame_bytes)
{
    uint64_t slot = sp + frame_bytes, word_bytes = unwind_word_bytes(state);
    if (!unwind_state_read(state, slot, &state->registers[REGISTER_PC]))
        return STEP_FAILED;
    if (frame_bytes > 0)
        unwind_state_peek(state, slot - word_bytes, &state->registers[REGISTER_FRAME]);
    state->registers[REGISTER_STACK] = slot + word_bytes;
    return STEP_GUESSED;
}

static StepResult return_by_frame_pointer(const UnwindRule *rule, UnwindState *state)
{
    if (!rule->cfa_offset || state->is_32_bit)
        return STEP_FAILED;
    StepResult result = return_from(state, state->registers[REGISTER_FRAME], WORD_BYTES);
    state->go.needs_chain = result == STEP_FAILED;
    return result;
}

/* The system stack's frame is the caller. The goroutine's frames below wait for the C code. */
static StepResult return_to_c(const UnwindRule *rule, UnwindState *state)
{
    struct GoStacks *stacks = &state->go.stacks;
    uint64_t sp = stacks->system_sp;
    stacks->goroutine_sp = state->registers[REGISTER_STACK] + rule->cfa_offset + WORD_BYTES;
    return unwind_state_read(state, sp, (uint64_t *)&stacks->system_sp)
               ? return_from(state, sp, rule->cfa_offset)
               : STEP_FAILED;
}

static StepResult step_off_goroutine(const UnwindRule *rule, UnwindState *state, bool is_return)
{
    const struct GoStacks *stacks = &state->go.stacks;
    uint64_t sp = state->registers[REGISTER_STACK];
    bool is_known = stacks->system_sp != 0;
    bool has_switched =
        stacks->goroutine_sp &&
        stacks->system_sp - sp < (rule->cfa_offset ? SWITCH_ROOM_BYTES : OLD_SWITCH_ROOM_BYTES);
    switch (rule->go_role) {
    case GO_SWITCHES:
        return has_switched ? return_from(state, stacks->goroutine_sp, rule->cfa_offset)
                            : return_by_frame_pointer(rule, state);
    case GO_GROWS:
        if (state->go.has_yielded)
            return STEP_ROOT;
        /* The return address is not moved to the larger stack with the frames. */
        state->registers[REGISTER_PC] = stacks->goroutine_pc;
        state->registers[REGISTER_STACK] = stacks->goroutine_sp;
        return has_switched ? STEP_GUESSED : STEP_FAILED;
    case GO_SCHEDULES:
        return is_known || is_return ? STEP_ROOT : STEP_FAILED;
    case GO_CALLS_BACK:
        return is_known ? return_from(state, sp, rule->cfa_offset) : STEP_FAILED;
    default:
        return return_by_frame_pointer(rule, state);
    }
}

StepResult go_step(const UnwindRule *rule, UnwindState *state, bool is_return)
{
    uint64_t sp = state->registers[REGISTER_STACK];
    state->go.was_met = true;
    state->go.has_yielded |= rule->go_role == GO_YIELDS;
    if (rule->go_role == GO_ROOT)
        return STEP_ROOT;
    if (rule->go_role >= GO_MOVES_SP && !go_is_on_goroutine(&state->go.stacks, sp))
        return step_off_goroutine(rule, state, is_return);
    if (rule->go_role == GO_CALLS_BACK)
        return return_to_c(rule, state);
    StepResult result = return_from(state, sp, rule->cfa_offset);
    return rule->go_role == GO_INJECTED && result != STEP_FAILED ? STEP_INTERRUPTED : result;
}

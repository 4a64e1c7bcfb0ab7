#include "instrument/plan/stack_walk.h"

static const FrameState entry_state = {.cfa_register = FRAME_SP, .cfa_offset = WORD_BYTES};

static void follow_rules(StackWalk *walk, uint64_t address)
{
    bool is_understood = cfi_machine_advance(&walk->rules, address);
    const CfiRow *row = &walk->rules.row;
    const CfiRule *pc = &row->registers[FRAME_PC];
    bool is_elsewhere = pc->kind == CFI_OFFSET ? pc->offset != -WORD_BYTES : pc->kind > CFI_OFFSET;
    walk->state = (FrameState){
        .cfa_register = row->cfa.kind == CFI_VAL_EXPRESSION ? FRAME_BY_EXPRESSION : row->cfa.base,
        .cfa_offset = row->cfa.offset,
        .has_saved_registers = row->has_saved_registers,
        .has_no_caller = pc->kind == CFI_UNDEFINED,
        .is_unknown = !is_understood || is_elsewhere || row->cfa.kind == CFI_SAME_VALUE};
}

static void start_rules(StackWalk *walk, const Fde *fde)
{
    if (cfi_machine_start(&walk->rules, fde, walk->remembered, REMEMBERED_ROW_LIMIT))
        follow_rules(walk, fde->start);
    else
        walk->state.is_unknown = true;
}

void stack_walk_start(StackWalk *walk, const Piece *piece)
{
    *walk = (StackWalk){.state = entry_state};
    if (piece->frame)
        start_rules(walk, &piece->frame->fde);
    else if (piece->symbol)
        walk->branch_states = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    else
        walk->state.is_unknown = true;
}

void stack_walk_clear(StackWalk *walk)
{
    g_clear_pointer(&walk->branch_states, g_hash_table_unref);
}

const FrameState *stack_walk_before(StackWalk *walk, uint64_t address)
{
    if (!walk->branch_states) {
        if (walk->rules.location <= address && walk->rules.instructions.size_bytes &&
            !walk->state.is_unknown)
            follow_rules(walk, address);
    } else if (walk->is_cut_off || walk->state.is_unknown) {
        const FrameState *state =
            g_hash_table_lookup(walk->branch_states, GSIZE_TO_POINTER(address));
        walk->state = state ? *state : (FrameState){.is_unknown = true};
    }
    return &walk->state;
}

static void follow_effect(FrameState *state, const Instruction *instruction)
{
    bool has_frame = state->cfa_register == FRAME_FP;
    if (instruction->effect == EFFECT_SETS_FRAME)
        state->cfa_register = FRAME_FP;
    else if (has_frame && instruction->effect == EFFECT_LEAVES_FRAME)
        *state = (FrameState){FRAME_SP, .cfa_offset = state->cfa_offset - WORD_BYTES,
                              .is_unknown = state->is_unknown};
    else if (!has_frame && instruction->effect == EFFECT_PUSH)
        state->cfa_offset += WORD_BYTES;
    else if (!has_frame && instruction->effect == EFFECT_POP)
        state->cfa_offset -= WORD_BYTES;
    else if (!has_frame && instruction->effect == EFFECT_GROWS_STACK)
        state->cfa_offset += instruction->immediate;
}

void stack_walk_pass(StackWalk *walk, const Instruction *instruction, uint64_t end)
{
    if (!walk->branch_states)
        return;
    FrameState *state = &walk->state;
    follow_effect(state, instruction);
    walk->is_cut_off = instruction_ends_flow(instruction);
    if (instruction_has_target(instruction) && !instruction_calls(instruction) &&
        instruction->immediate >= 0 && !state->is_unknown)
        g_hash_table_insert(walk->branch_states, GSIZE_TO_POINTER(end + instruction->immediate),
                            g_memdup2(state, sizeof *state));
}

bool frame_state_is_bare(const FrameState *state)
{
    return !state->is_unknown && state->cfa_register == FRAME_SP && state->cfa_offset == WORD_BYTES;
}

bool frame_state_exposes_return_address(const FrameState *state, const Instruction *instruction)
{
    if (instruction->effect == EFFECT_POP && frame_state_is_bare(state))
        return true;
    if (state->is_unknown || instruction->has_index || instruction->effect == EFFECT_PADDING ||
        instruction->effect == EFFECT_FENCE)
        return false;
    /* A function that realigns its stack keeps a copy in the usual place above its frame. */
    if (state->cfa_register == FRAME_BY_EXPRESSION)
        return instruction->base == BASE_FRAME && instruction->displacement == WORD_BYTES;
    bool is_based = (instruction->base == BASE_STACK && state->cfa_register == FRAME_SP) ||
                    (instruction->base == BASE_FRAME && state->cfa_register == FRAME_FP);
    return is_based && instruction->displacement == state->cfa_offset - WORD_BYTES;
}

#include "symbols/jit/rules.h"

#include "arch/instruction.h"
#include "cfi/rules.h"

#define REMEMBERED_ROW_LIMIT 4
#define EH_FRAME_ALIGNMENT_BYTES 8
#define RETURN_DISTANCE_LIMIT 3 /* in instructions */
#define FRAME_LIMIT_BYTES (1 << 20)

static const UnwindRule no_rule = {.kind = RULE_NONE};

static UnwindRule rule_of_row(const CfiRow *row)
{
    const CfiRule *pc = &row->registers[FRAME_PC];
    if (row->cfa.kind != CFI_REGISTER || (row->cfa.base != FRAME_SP && row->cfa.base != FRAME_FP) ||
        pc->kind != CFI_OFFSET || pc->offset != -WORD_BYTES)
        return no_rule;
    UnwindRule rule = {RULE_SIMPLE, row->cfa.base == FRAME_SP ? REGISTER_STACK : REGISTER_FRAME,
                       .cfa_offset = row->cfa.offset};
    for (int i = 0; i < PRESERVED_REGISTER_COUNT; i++) {
        FrameRegister tracked = frame_register_of(preserved_registers[i]);
        const CfiRule *saved = &row->registers[tracked];
        int8_t slot = (int8_t)(saved->offset / WORD_BYTES);
        if (tracked != FRAME_OTHER && saved->kind == CFI_OFFSET &&
            saved->offset == slot * WORD_BYTES)
            rule.saved[rule.saved_count++] = (SavedRegister){preserved_registers[i], slot};
    }
    return rule;
}

/* The rules are written as if they followed the function's code. */
UnwindRule jit_rule_from_eh_frame(const JitSymbol *symbol, uint64_t address)
{
    uint64_t size_bytes = symbol->range.end - symbol->range.start;
    uint64_t rules_address = symbol->range.end + -size_bytes % EH_FRAME_ALIGNMENT_BYTES;
    Fde fde;
    for (size_t offset = 0; cfi_next_fde(symbol->eh_frame, rules_address, &offset, &fde);) {
        if (address < fde.start || address >= fde.end)
            continue;
        CfiMachine machine;
        CfiRow remembered[REMEMBERED_ROW_LIMIT];
        return cfi_machine_start(&machine, &fde, remembered, REMEMBERED_ROW_LIMIT) &&
                       cfi_machine_advance(&machine, address)
                   ? rule_of_row(&machine.row)
                   : no_rule;
    }
    return no_rule;
}

static UnwindRule return_address_above(int64_t depth_bytes)
{
    return (UnwindRule){RULE_SIMPLE, REGISTER_STACK,
                        .cfa_offset = (int32_t)depth_bytes + WORD_BYTES};
}

static bool decode_at(Bytes code, size_t offset, Instruction *instruction)
{
    return instruction_decode(code.start + offset, code.size_bytes - offset, instruction);
}

/* HotSpot polls for a safepoint between giving up its frame and returning. */
static bool is_about_to_return(Bytes code, size_t offset)
{
    Instruction instruction;
    for (int i = 0; i < RETURN_DISTANCE_LIMIT && decode_at(code, offset, &instruction); i++) {
        if (instruction.flow == FLOW_RETURN || instruction.flow == FLOW_ODD_RETURN)
            return true;
        if (instruction.effect != EFFECT_NONE ||
            (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH))
            return false;
        offset += instruction.size_bytes;
    }
    return false;
}

/* Takes the code before `offset` to be all that has run, which holds until the function has called
 * anything, used the stack's address or begun to give the stack back. */
UnwindRule jit_rule_from_code(Bytes code, size_t offset)
{
    Instruction instruction;
    if (is_about_to_return(code, offset))
        return return_address_above(0);
    int64_t depth_bytes = 0;
    size_t at = 0;
    for (; at < offset; at += instruction.size_bytes) {
        if (!decode_at(code, at, &instruction) || instruction_calls(&instruction) ||
            (depth_bytes && instruction.flow != FLOW_NEXT))
            return no_rule;
        switch (instruction.effect) {
        case EFFECT_PUSH:
            depth_bytes += WORD_BYTES;
            break;
        case EFFECT_GROWS_STACK:
            if (instruction.immediate < 0 || instruction.immediate > FRAME_LIMIT_BYTES)
                return no_rule;
            depth_bytes += instruction.immediate;
            break;
        case EFFECT_TAKES_ADDRESS:
            if (instruction.base == BASE_STACK)
                return no_rule;
            break;
        case EFFECT_POP:
        case EFFECT_SETS_FRAME:
        case EFFECT_LEAVES_FRAME:
            return no_rule;
        default:
            break;
        }
        /* Code that addresses a frame which it did not make is the middle of another function. */
        if (instruction.base == BASE_FRAME)
            return no_rule;
    }
    return at == offset ? return_address_above(depth_bytes) : no_rule;
}

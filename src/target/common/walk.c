#include "target/common/walk.h"

#include "target/common/readable.h"

/* A larger step is taken for a fault in the rules. */
#define FRAME_LIMIT_BYTES (256 << 20)
/* How far below a frame's end a rule's slot can lie. */
#define SLOT_REACH_BYTES (-INT8_MIN * sizeof(uint64_t))
#define GOLDEN_RATIO 0x9e3779b97f4a7c15

typedef enum RuleKind {
    RULE_FROM_SP = 1,
    RULE_FROM_FP,
    RULE_GENERAL, /* it does not fit, and is read anew each time */
    RULE_ROOT,
    RULE_NONE
} RuleKind;

/* The frame ends at a register plus an offset, just above its return address. */
typedef union Rule {
    uint64_t word;
    struct {
        int32_t cfa_offset;
        int8_t fp_slot; /* in words from that end; 0 if the register is left alone */
        int8_t base_slot;
        uint16_t kind;
    };
} Rule;

static bool fits_slot(const CfiRule *rule, int8_t *slot)
{
    *slot = rule->kind == CFI_OFFSET ? (int8_t)(rule->offset / 8) : 0;
    return rule->kind == CFI_SAME_VALUE || (*slot < 0 && (int64_t)*slot * 8 == rule->offset);
}

__attribute__((noinline)) static Rule compile_rule(uint64_t return_address)
{
    FrameRules rules;
    if (!frame_rules_find(return_address - 1, &rules)) {
        /* A fiber starts with the address of a function's first byte to return to. */
        bool is_root =
            frame_rules_find(return_address, &rules) && rules.function_start == return_address;
        return (Rule){.kind = is_root ? RULE_ROOT : RULE_NONE};
    }
    if (rules.row.registers[FRAME_PC].kind == CFI_UNDEFINED)
        return (Rule){.kind = RULE_ROOT};

    Rule rule = {.cfa_offset = rules.row.cfa.offset,
                 .kind = rules.row.cfa.base == FRAME_SP ? RULE_FROM_SP : RULE_FROM_FP};
    int8_t pc_slot;
    bool fits = !rules.is_signal_frame && rules.row.cfa.kind == CFI_REGISTER &&
                rules.row.cfa.base <= FRAME_FP &&
                rules.row.registers[FRAME_SP].kind == CFI_SAME_VALUE &&
                fits_slot(&rules.row.registers[FRAME_PC], &pc_slot) && pc_slot == -1 &&
                fits_slot(&rules.row.registers[FRAME_FP], &rule.fp_slot) &&
                fits_slot(&rules.row.registers[FRAME_BASE], &rule.base_slot);
    return fits ? rule : (Rule){.kind = RULE_GENERAL};
}

/* What a signal interrupted made no call, so its address is moved on as if it had. */
__attribute__((noinline)) static bool step_slowly(uint64_t registers[FRAME_REGISTER_COUNT])
{
    FrameRules rules;
    if (!frame_rules_find(registers[FRAME_PC] - 1, &rules) || !frame_rules_apply(&rules, registers))
        return false;
    registers[FRAME_PC] += rules.is_signal_frame;
    return true;
}

/* For a frame that ends past `known_end`. Returns the new end of what is readable, or 0. */
__attribute__((noinline)) static uint64_t reach(uint64_t end, uint64_t known_end)
{
    uint64_t start = end - SLOT_REACH_BYTES > known_end ? end - SLOT_REACH_BYTES : known_end;
    return is_readable(start, end - start) ? readable_end_above(end - 1) : 0;
}

static inline Rule find_rule(WalkCache cache, uint64_t pc, uint64_t generation_bits)
{
    CachedRule *cached = &cache.rules[(pc ^ pc >> 15) % MEMORY_RULE_SLOTS];
    Rule rule = {.word = __atomic_load_n(&cached->rule, __ATOMIC_RELAXED)};
    uint64_t check = __atomic_load_n(&cached->check, __ATOMIC_RELAXED);
    if (__builtin_expect((check ^ rule.word) == (pc ^ generation_bits), true))
        return rule;
    rule = compile_rule(pc);
    __atomic_store_n(&cached->rule, rule.word, __ATOMIC_RELAXED);
    __atomic_store_n(&cached->check, pc ^ generation_bits ^ rule.word, __ATOMIC_RELAXED);
    return rule;
}

__attribute__((always_inline)) static inline Walk walk(WalkCache cache, const uint64_t *from,
                                                       const WalkOutput *output, uint32_t limit)
{
    uint64_t sp = from[FRAME_SP], fp = from[FRAME_FP], base = from[FRAME_BASE], pc = from[FRAME_PC];
    uint64_t generation_bits = (uint64_t)cache.generation << 48;
    uint64_t known_end = own_stack_holds(sp) ? own_stack.top : readable_end_above(sp - 1);
    Walk walked = {.hash = cache.generation};
    Rule rule = {0};
    while (pc && walked.depth < limit) {
        if (output)
            output->words[(output->position + walked.depth) & output->mask] = pc;
        walked.depth++;
        walked.hash = ((walked.hash << 27 | walked.hash >> 37) ^ pc) * GOLDEN_RATIO;
        rule = find_rule(cache, pc, generation_bits);
        if (__builtin_expect(rule.kind <= RULE_FROM_FP, true)) {
            const uint64_t *end = (void *)((rule.kind == RULE_FROM_FP ? fp : sp) + rule.cfa_offset);
            if ((uintptr_t)end - sp - 1 >= FRAME_LIMIT_BYTES)
                break;
            if (__builtin_expect((uintptr_t)end > known_end, false) &&
                !(known_end = reach((uintptr_t)end, known_end)))
                break;
            fp = rule.fp_slot ? end[rule.fp_slot] : fp;
            base = rule.base_slot ? end[rule.base_slot] : base;
            pc = end[-1];
            sp = (uintptr_t)end;
            continue;
        }
        uint64_t registers[] = {
            [FRAME_SP] = sp, [FRAME_FP] = fp, [FRAME_BASE] = base, [FRAME_PC] = pc};
        if (rule.kind != RULE_GENERAL || !step_slowly(registers))
            break;
        sp = registers[FRAME_SP];
        fp = registers[FRAME_FP];
        base = registers[FRAME_BASE];
        pc = registers[FRAME_PC];
        known_end = own_stack_holds(sp) ? own_stack.top : sp;
    }
    walked.end = rule.kind == RULE_ROOT || !pc ? STACK_COMPLETE : STACK_CUT;
    walked.hash |= 1;
    return walked;
}

Walk walk_stack(WalkCache cache, const uint64_t registers[FRAME_REGISTER_COUNT])
{
    return walk(cache, registers, NULL, MEMORY_DEPTH_LIMIT);
}

Walk walk_into(WalkCache cache, const uint64_t registers[FRAME_REGISTER_COUNT], WalkOutput output,
               uint32_t limit)
{
    return walk(cache, registers, &output, limit);
}

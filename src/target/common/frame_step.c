/* Follows any rules of a frame. The expressions are those of signal frames, of functions that
 * realign their stack, and of the stubs of hooked functions. */
#include <dwarf.h>

#include "target/common/bytes.h"
#include "target/common/frame_rules.h"
#include "target/common/readable.h"

#define VALUE_LIMIT 8

typedef struct Machine {
    const uint64_t *registers;
    uint64_t values[VALUE_LIMIT];
    int count;
} Machine;

static bool load(uint64_t *value, unsigned size_bytes)
{
    const uint8_t *at = (const uint8_t *)*value;
    if (size_bytes > sizeof *value || !is_readable(*value, size_bytes))
        return false;
    *value = read_fixed(&at, size_bytes, false);
    return true;
}

static bool push(Machine *machine, uint64_t value)
{
    if (machine->count == VALUE_LIMIT)
        return false;
    machine->values[machine->count++] = value;
    return true;
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right)
{
    if (operation == DW_OP_plus)
        *left += right;
    else if (operation == DW_OP_minus)
        *left -= right;
    else if (operation == DW_OP_mul)
        *left *= right;
    else if (operation == DW_OP_and)
        *left &= right;
    else if (operation == DW_OP_div && (int64_t)right > 0)
        *left = (int64_t)*left / (int64_t)right;
    else
        return false;
    return true;
}

static bool run_operation(Machine *machine, const uint8_t **at)
{
    uint8_t operation = *(*at)++;
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31)
        return push(machine, operation - DW_OP_lit0);
    if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
        FrameRegister base = frame_register_of(operation - DW_OP_breg0);
        return base != FRAME_OTHER && push(machine, machine->registers[base] + read_leb(at, true));
    }
    if (machine->count == 0)
        return false;
    uint64_t *top = &machine->values[machine->count - 1];
    if (operation == DW_OP_deref || operation == DW_OP_deref_size)
        return load(top, operation == DW_OP_deref ? sizeof *top : *(*at)++);
    if (operation == DW_OP_dup)
        return push(machine, *top);
    if (operation == DW_OP_plus_uconst) {
        *top += read_leb(at, false);
        return true;
    }
    return --machine->count > 0 && combine(operation, top - 1, *top);
}

static bool evaluate(const uint8_t *at, const uint64_t *registers, uint64_t cfa, uint64_t *value)
{
    Machine machine = {registers, {cfa}, 1};
    uint64_t size_bytes = read_leb(&at, false);
    for (const uint8_t *end = at + size_bytes; at < end;) {
        if (!run_operation(&machine, &at))
            return false;
    }
    *value = machine.values[machine.count - 1];
    return true;
}

/* Leaves `value` alone if the place is the same as before. */
static bool fetch(const RegisterRule *place, const uint64_t *registers, uint64_t cfa,
                  uint64_t *value)
{
    switch (place->kind) {
    case REGISTER_RULE_AT_OFFSET:
        *value = cfa + place->offset;
        return load(value, sizeof *value);
    case REGISTER_RULE_IN_REGISTER:
        if (place->base != FRAME_OTHER)
            *value = registers[place->base] + place->offset;
        return place->base != FRAME_OTHER;
    case REGISTER_RULE_AT_EXPRESSION:
        return evaluate(place->expression, registers, cfa, value) && load(value, sizeof *value);
    case REGISTER_RULE_IS_EXPRESSION:
        return evaluate(place->expression, registers, cfa, value);
    default:
        return true;
    }
}

bool frame_rules_apply(const FrameRules *rules, uint64_t registers[FRAME_REGISTER_COUNT])
{
    uint64_t cfa = 0;
    if (!fetch(&rules->cfa, registers, 0, &cfa) || !cfa ||
        rules->registers[FRAME_PC].kind == REGISTER_RULE_SAME)
        return false;
    uint64_t caller[] = {[FRAME_SP] = cfa,
                         [FRAME_BP] = registers[FRAME_BP],
                         [FRAME_BX] = registers[FRAME_BX],
                         [FRAME_PC] = 0};
    for (int i = 0; i < FRAME_REGISTER_COUNT; i++) {
        if (!fetch(&rules->registers[i], registers, cfa, &caller[i]))
            return false;
    }
    for (int i = 0; i < FRAME_REGISTER_COUNT; i++)
        registers[i] = caller[i];
    return true;
}

#include "symbols/unwind/expression.h"

#include <dwarf.h>

#define DEPTH_LIMIT 16

typedef struct Machine {
    UnwindState *state;
    uint64_t cfa;
    uint64_t values[DEPTH_LIMIT];
    size_t depth;
    bool is_value; /* the result is the value itself, and not its address */
} Machine;

static bool push(Machine *machine, uint64_t value)
{
    if (machine->depth == DEPTH_LIMIT)
        return false;
    machine->values[machine->depth++] = value;
    return true;
}

static bool pop(Machine *machine, uint64_t *value)
{
    if (!machine->depth)
        return false;
    *value = machine->values[--machine->depth];
    return true;
}

static bool push_register(Machine *machine, uint64_t number, uint64_t offset)
{
    return number < REGISTER_COUNT && push(machine, machine->state->registers[number] + offset);
}

static bool push_copy(Machine *machine, uint64_t from_top)
{
    return from_top < machine->depth &&
           push(machine, machine->values[machine->depth - 1 - from_top]);
}

static bool run_binary(Machine *machine, uint8_t code)
{
    uint64_t right;
    uint64_t left;
    if (!pop(machine, &right) || !pop(machine, &left))
        return false;
    switch (code) {
    case DW_OP_plus:
        return push(machine, left + right);
    case DW_OP_minus:
        return push(machine, left - right);
    case DW_OP_mul:
        return push(machine, left * right);
    case DW_OP_and:
        return push(machine, left & right);
    case DW_OP_or:
        return push(machine, left | right);
    case DW_OP_xor:
        return push(machine, left ^ right);
    case DW_OP_shl:
        return push(machine, right < 64 ? left << right : 0);
    case DW_OP_shr:
        return push(machine, right < 64 ? left >> right : 0);
    case DW_OP_eq:
        return push(machine, left == right);
    case DW_OP_ne:
        return push(machine, left != right);
    case DW_OP_ge:
        return push(machine, (int64_t)left >= (int64_t)right);
    case DW_OP_gt:
        return push(machine, (int64_t)left > (int64_t)right);
    case DW_OP_le:
        return push(machine, (int64_t)left <= (int64_t)right);
    case DW_OP_lt:
        return push(machine, (int64_t)left < (int64_t)right);
    case DW_OP_swap:
        return push(machine, right) && push(machine, left);
    default:
        return false;
    }
}

static bool run_operation(Machine *machine, const Dwarf_Op *operation)
{
    uint8_t code = operation->atom;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
        return push(machine, code - DW_OP_lit0);
    if (code >= DW_OP_const1u && code <= DW_OP_consts)
        return push(machine, operation->number);
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
        return push_register(machine, code - DW_OP_breg0, operation->number);

    uint64_t value;
    switch (code) {
    case DW_OP_call_frame_cfa:
        return push(machine, machine->cfa);
    case DW_OP_bregx:
        return push_register(machine, operation->number, operation->number2);
    case DW_OP_regx:
        machine->is_value = true;
        return push_register(machine, operation->number, 0);
    case DW_OP_stack_value:
        machine->is_value = true;
        return true;
    case DW_OP_plus_uconst:
        return pop(machine, &value) && push(machine, value + operation->number);
    case DW_OP_deref:
        return pop(machine, &value) && unwind_state_read(machine->state, value, &value) &&
               push(machine, value);
    case DW_OP_neg:
        return pop(machine, &value) && push(machine, -value);
    case DW_OP_not:
        return pop(machine, &value) && push(machine, ~value);
    case DW_OP_drop:
        return pop(machine, &value);
    case DW_OP_dup:
        return push_copy(machine, 0);
    case DW_OP_over:
        return push_copy(machine, 1);
    case DW_OP_pick:
        return push_copy(machine, operation->number);
    case DW_OP_nop:
        return true;
    default:
        return run_binary(machine, code);
    }
}

static bool run(Machine *machine, const UnwindExpression *expression, uint64_t *result)
{
    for (size_t i = 0; i < expression->count; i++) {
        if (!run_operation(machine, &expression->operations[i]))
            return false;
    }
    return pop(machine, result);
}

bool unwind_expression_frame(const UnwindExpression *expression, UnwindState *state, uint64_t *cfa)
{
    Machine machine = {.state = state};
    return run(&machine, expression, cfa);
}

bool unwind_expression_register(const UnwindExpression *expression, UnwindState *state,
                                uint64_t cfa, uint64_t *value)
{
    Machine machine = {.state = state, .cfa = cfa};
    uint64_t result;
    if (!run(&machine, expression, &result))
        return false;
    if (!machine.is_value)
        return unwind_state_read(state, result, value);
    *value = result;
    return true;
}

/* The DWARF expressions that this evaluates are those of signal frames, of functions that realign
 * their stack, and of the stubs of hooked functions. */
#include "target/common/frame_rules.h"

#include <dlfcn.h>
#include <dwarf.h>

#include "target/common/readable.h"

/* Before glibc 2.35 there is none, and so no stack. */
#pragma weak _dl_find_object

#define REMEMBERED_ROW_LIMIT 2
#define VALUE_LIMIT 8

typedef struct Machine {
    const uint64_t *registers;
    uint64_t values[VALUE_LIMIT];
    int count;
} Machine;

/* The loader uses vector registers, which the entry has not saved. */
__attribute__((noinline)) static const uint8_t *find_eh_frame_hdr(uint64_t address)
{
    VectorRegisters saved;
    struct dl_find_object object;
    VECTORS_SAVE(saved);
    bool found = _dl_find_object && _dl_find_object((void *)address, &object) == 0;
    VECTORS_RESTORE(saved);
    return found ? object.dlfo_eh_frame : NULL;
}

/* Not inlined, so that a small stack never holds both the machine and the vector registers. */
__attribute__((noinline)) static bool run_to(const Fde *fde, uint64_t address, FrameRules *rules)
{
    CfiMachine machine;
    CfiRow remembered[REMEMBERED_ROW_LIMIT];
    if (!cfi_machine_start(&machine, fde, remembered, REMEMBERED_ROW_LIMIT) ||
        !cfi_machine_advance(&machine, address))
        return false;
    *rules = (FrameRules){machine.row, fde->cie.is_signal_frame, fde->start};
    return true;
}

bool frame_rules_find(uint64_t address, FrameRules *rules)
{
    const uint8_t *eh_frame_hdr = find_eh_frame_hdr(address);
    Fde fde;
    return eh_frame_hdr && cfi_find_loaded_fde(eh_frame_hdr, address, &fde) &&
           run_to(&fde, address, rules);
}

static bool load(uint64_t *value, unsigned size_bytes)
{
    if (size_bytes > sizeof *value || !is_readable(*value, size_bytes))
        return false;
    *value = bytes_take_fixed(&(Bytes){(const uint8_t *)*value, size_bytes}, size_bytes);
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

static bool run_operation(Machine *machine, Bytes *expression)
{
    uint8_t operation = bytes_take_byte(expression);
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31)
        return push(machine, operation - DW_OP_lit0);
    if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
        FrameRegister base = frame_register_of(operation - DW_OP_breg0);
        return base != FRAME_OTHER &&
               push(machine, machine->registers[base] + bytes_take_leb128(expression, true));
    }
    if (machine->count == 0)
        return false;
    uint64_t *top = &machine->values[machine->count - 1];
    if (operation == DW_OP_deref || operation == DW_OP_deref_size)
        return load(top, operation == DW_OP_deref ? sizeof *top : bytes_take_byte(expression));
    if (operation == DW_OP_dup)
        return push(machine, *top);
    if (operation == DW_OP_plus_uconst) {
        *top += bytes_take_leb128(expression, false);
        return true;
    }
    return --machine->count > 0 && combine(operation, top - 1, *top);
}

static bool evaluate(const CfiRule *rule, const uint64_t *registers, uint64_t cfa, uint64_t *value)
{
    Machine machine = {registers, {cfa}, 1};
    for (Bytes expression = {rule->expression, rule->expression_bytes}; expression.size_bytes;) {
        if (!run_operation(&machine, &expression))
            return false;
    }
    *value = machine.values[machine.count - 1];
    return true;
}

/* Leaves `value` alone if the register has kept its value. */
static bool fetch(const CfiRule *rule, const uint64_t *registers, uint64_t cfa, uint64_t *value)
{
    switch (rule->kind) {
    case CFI_OFFSET:
        *value = cfa + rule->offset;
        return load(value, sizeof *value);
    case CFI_VAL_OFFSET:
        *value = cfa + rule->offset;
        return true;
    case CFI_REGISTER:
        if (rule->base != FRAME_OTHER)
            *value = registers[rule->base] + rule->offset;
        return rule->base != FRAME_OTHER;
    case CFI_EXPRESSION:
        return evaluate(rule, registers, cfa, value) && load(value, sizeof *value);
    case CFI_VAL_EXPRESSION:
        return evaluate(rule, registers, cfa, value);
    default:
        return true;
    }
}

bool frame_rules_apply(const FrameRules *rules, uint64_t registers[FRAME_REGISTER_COUNT])
{
    uint64_t cfa = 0;
    if (!fetch(&rules->row.cfa, registers, 0, &cfa) || !cfa ||
        rules->row.registers[FRAME_PC].kind == CFI_SAME_VALUE)
        return false;
    uint64_t caller[] = {[FRAME_SP] = cfa,
                         [FRAME_FP] = registers[FRAME_FP],
                         [FRAME_BASE] = registers[FRAME_BASE],
                         [FRAME_PC] = 0};
    for (int i = 0; i < FRAME_REGISTER_COUNT; i++) {
        if (!fetch(&rules->row.registers[i], registers, cfa, &caller[i]))
            return false;
    }
    for (int i = 0; i < FRAME_REGISTER_COUNT; i++)
        registers[i] = caller[i];
    return true;
}

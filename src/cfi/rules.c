#include "cfi/rules.h"

#include <dwarf.h>

/* The three commonest instructions have their first operand in the low bits of their opcode. */
#define OPERAND_MASK 0x3f

static int32_t take_factored_offset(CfiMachine *machine, bool is_signed)
{
    return (int32_t)(bytes_take_leb128(&machine->instructions, is_signed) *
                     machine->fde->cie.data_alignment_factor);
}

static FrameRegister take_register(CfiMachine *machine)
{
    return frame_register_of(bytes_take_leb128(&machine->instructions, false));
}

static bool take_expression(CfiMachine *machine, CfiRuleKind kind, CfiRule *rule)
{
    Bytes expression = bytes_take_block(&machine->instructions);
    *rule = (CfiRule){kind, rule->base, expression.size_bytes, rule->offset, expression.start};
    return rule->expression_bytes == expression.size_bytes;
}

static bool set_register_rule(CfiMachine *machine, uint8_t opcode, FrameRegister which)
{
    CfiRule *rule = &machine->row.registers[which];
    bool is_signed = opcode == DW_CFA_offset_extended_sf || opcode == DW_CFA_val_offset_sf;
    switch (opcode) {
    case DW_CFA_restore:
    case DW_CFA_restore_extended:
        *rule = machine->initial_row.registers[which];
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        rule->kind = opcode == DW_CFA_undefined ? CFI_UNDEFINED : CFI_SAME_VALUE;
        return true;
    case DW_CFA_offset:
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        *rule = (CfiRule){CFI_OFFSET, .offset = take_factored_offset(machine, is_signed)};
        break;
    case DW_CFA_GNU_negative_offset_extended:
        *rule = (CfiRule){CFI_OFFSET, .offset = -(uint32_t)take_factored_offset(machine, false)};
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        *rule = (CfiRule){CFI_VAL_OFFSET, .offset = take_factored_offset(machine, is_signed)};
        break;
    case DW_CFA_register:
        *rule = (CfiRule){CFI_REGISTER, .base = take_register(machine)};
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        if (!take_expression(
                machine, opcode == DW_CFA_expression ? CFI_EXPRESSION : CFI_VAL_EXPRESSION, rule))
            return false;
        break;
    default:
        return false;
    }
    machine->row.has_saved_registers |= which != FRAME_PC;
    return true;
}

static void define_cfa(CfiMachine *machine, uint8_t opcode)
{
    CfiRule *cfa = &machine->row.cfa;
    if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf) {
        cfa->kind = CFI_REGISTER;
        cfa->base = take_register(machine);
    }
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        cfa->offset = (int32_t)bytes_take_leb128(&machine->instructions, false);
    else if (opcode != DW_CFA_def_cfa_register)
        cfa->offset = take_factored_offset(machine, true);
}

static bool run_instruction(CfiMachine *machine)
{
    uint8_t byte = bytes_take_byte(&machine->instructions);
    uint8_t opcode = byte > OPERAND_MASK ? byte & ~OPERAND_MASK : byte;
    uint64_t operand = byte & OPERAND_MASK;
    switch (opcode) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_GNU_args_size:
        bytes_take_leb128(&machine->instructions, false);
        return true;
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        operand = bytes_take_fixed(&machine->instructions, 1 << (opcode - DW_CFA_advance_loc1));
        __attribute__((fallthrough));
    case DW_CFA_advance_loc:
        machine->location += operand * machine->fde->cie.code_alignment_factor;
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == machine->remembered_limit)
            return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case DW_CFA_restore_state:
        if (machine->remembered_count == 0)
            return false;
        machine->row = machine->remembered[--machine->remembered_count];
        return true;
    case DW_CFA_def_cfa ... DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        define_cfa(machine, opcode);
        return true;
    case DW_CFA_def_cfa_expression:
        return take_expression(machine, CFI_VAL_EXPRESSION, &machine->row.cfa);
    default:
        return set_register_rule(machine, opcode,
                                 byte > OPERAND_MASK ? frame_register_of(operand)
                                                     : take_register(machine));
    }
}

bool cfi_machine_advance(CfiMachine *machine, uint64_t address)
{
    while (machine->instructions.size_bytes && machine->location <= address) {
        if (!run_instruction(machine))
            return false;
    }
    return true;
}

bool cfi_machine_start(CfiMachine *machine, const Fde *fde, CfiRow *remembered, unsigned limit)
{
    *machine = (CfiMachine){fde, fde->cie.initial_instructions, .remembered = remembered,
                            .remembered_limit = limit};
    bool is_understood = cfi_machine_advance(machine, UINT64_MAX);
    machine->initial_row = machine->row;
    machine->instructions = fde->instructions;
    machine->location = fde->start;
    return is_understood && fde->cie.return_address_register == REGISTER_PC;
}

/* Runs an FDE's call frame instructions, which give a row of rules for each address of its code. */
#pragma once

#include "arch/registers.h"
#include "cfi/entries.h"

/* DWARF's register rules. The CFA is the canonical frame address. */
typedef enum CfiRuleKind {
    CFI_SAME_VALUE,
    CFI_UNDEFINED,
    CFI_OFFSET,     /* saved at the CFA plus `offset` */
    CFI_VAL_OFFSET, /* equal to the CFA plus `offset` */
    CFI_REGISTER,   /* equal to the register `base` plus `offset` */
    CFI_EXPRESSION, /* saved at the address that `expression` gives */
    CFI_VAL_EXPRESSION
} CfiRuleKind;

typedef struct CfiRule {
    uint8_t kind;
    uint8_t base; /* a FrameRegister */
    uint16_t expression_bytes;
    int32_t offset;
    const uint8_t *expression;
} CfiRule;

typedef struct CfiRow {
    CfiRule cfa;
    CfiRule registers[FRAME_REGISTER_COUNT + 1]; /* the last takes the rules of all others */
    bool has_saved_registers;                    /* so far, besides the return address */
} CfiRow;

typedef struct CfiMachine {
    const Fde *fde;
    Bytes instructions; /* those that have not run yet */
    uint64_t location;  /* the address from which they apply */
    CfiRow row;
    CfiRow initial_row;
    CfiRow *remembered;
    unsigned remembered_count;
    unsigned remembered_limit;
} CfiMachine;

/* Runs the CIE's instructions. `remembered` is room for `limit` rows of DW_CFA_remember_state.
 * Both functions return false at an instruction that is not understood, or that has no room. */
bool cfi_machine_start(CfiMachine *machine, const Fde *fde, CfiRow *remembered, unsigned limit);

/* Goes on to the row of `address`. */
bool cfi_machine_advance(CfiMachine *machine, uint64_t address);

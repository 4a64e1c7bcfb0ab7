/* Describes a block's memory operands, and writes the code that stores the values they need.
 *
 * A value is a register as it was at some point. One that changes only by known amounts, as the
 * stack pointer does, is stored once for all the operands that use it. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/x86_64/emit.h"

/* The most that one instruction adds. */
#define INSTRUCTION_VALUE_LIMIT 12
#define INSTRUCTION_OPERAND_LIMIT 4

typedef struct Decoded {
    uint64_t address;
    const uint8_t *bytes;
    ZydisDecodedInstruction facts;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

/* A register equals value[value] + offset. */
typedef struct Known {
    uint8_t value; /* 0 if nothing is known */
    int64_t offset;
} Known;

typedef struct Operands {
    CodeBuffer *code;
    const TranslationRequest *request;
    Translation *translation;
    Known known[GENERAL_REGISTER_COUNT];
    OperandRow rows[BLOCK_OPERAND_LIMIT];
} Operands;

/* The number of the general register that `name` is part of, or -1. */
int general_register_number(ZydisRegister name);

bool decoded_repeats(const Decoded *decoded);

/* Comes before the instruction's copy, where `before` holds. */
void operands_describe(Operands *operands, const Decoded *decoded, Landmark before);

/* Comes after the copy of a repeated string instruction. */
void operands_finish_string(Operands *operands);

/* Takes note of the registers that the instruction changes. */
void operands_step(Operands *operands, const Decoded *decoded);

Known operands_register(Operands *operands, unsigned number);

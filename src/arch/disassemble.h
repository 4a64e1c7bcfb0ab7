/* Describes one instruction for people. The bytes may be anything. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum InstructionClass {
    CLASS_MOVE, /* loads, stores and copies of general registers; strings */
    CLASS_INTEGER,
    CLASS_FLOAT, /* on one number at a time */
    CLASS_VECTOR,
    CLASS_BRANCH, /* conditional */
    CLASS_CALL,   /* also jumps and returns */
    CLASS_OTHER,  /* padding, fences, system calls */
    CLASS_COUNT
} InstructionClass;

typedef struct InstructionText {
    char text[128];
} InstructionText;

/* In Intel's syntax. */
InstructionText disassemble(const uint8_t *bytes, size_t size_bytes, uint64_t address);

InstructionClass instruction_class(const uint8_t *bytes, size_t size_bytes);

/* What an instruction says of a short loop that holds it. */
typedef enum LoopSign {
    LOOP_MAY_SPIN, /* it only loads, compares or branches */
    LOOP_WORKS,
    LOOP_SPINS /* it is the processor's hint for that, or tries to take a lock */
} LoopSign;

LoopSign instruction_loop_sign(const uint8_t *bytes, size_t size_bytes);

/* The registers of x86-64 as DWARF numbers them, and what its ABI says about them. */
#pragma once

#include <stdint.h>

#include "arch/x86_64/abi.h"

typedef enum Register {
    REGISTER_RAX,
    REGISTER_RDX,
    REGISTER_RCX,
    REGISTER_RBX,
    REGISTER_RSI,
    REGISTER_RDI,
    REGISTER_RBP,
    REGISTER_RSP,
    REGISTER_R8,
    REGISTER_R9,
    REGISTER_R10,
    REGISTER_R11,
    REGISTER_R12,
    REGISTER_R13,
    REGISTER_R14,
    REGISTER_R15,
    REGISTER_RIP,
    REGISTER_COUNT,

    REGISTER_RESULT = REGISTER_RAX,
    REGISTER_FRAME = REGISTER_RBP,
    REGISTER_STACK = REGISTER_RSP,
    REGISTER_PC = REGISTER_RIP
} Register;

/* The registers that compilers compute a frame's end from, and the pc. A walk in a title tracks
 * only these. FRAME_BASE is the base pointer of a function that realigns its stack. */
typedef enum FrameRegister {
    FRAME_SP,
    FRAME_FP,
    FRAME_BASE,
    FRAME_PC,
    FRAME_REGISTER_COUNT,
    FRAME_OTHER = FRAME_REGISTER_COUNT
} FrameRegister;

static inline FrameRegister frame_register_of(uint64_t number)
{
    return number == REGISTER_RSP   ? FRAME_SP
           : number == REGISTER_RBP ? FRAME_FP
           : number == REGISTER_RBX ? FRAME_BASE
           : number == REGISTER_RIP ? FRAME_PC
                                    : FRAME_OTHER;
}

/* Stores the FrameRegisters of the function that calls this. */
__attribute__((always_inline)) static inline void frame_registers_here(uint64_t *registers)
{
    __asm__ volatile("mov %%rsp, %0; mov %%rbp, %1; mov %%rbx, %2; lea 0(%%rip), %%rax"
                     : "=m"(registers[FRAME_SP]), "=m"(registers[FRAME_FP]),
                       "=m"(registers[FRAME_BASE]), "=&a"(registers[FRAME_PC]));
}

#define PRESERVED_REGISTER_COUNT 6
static const uint8_t preserved_registers[PRESERVED_REGISTER_COUNT] = {
    REGISTER_RBX, REGISTER_RBP, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15};

/* 32-bit code has the low halves of the same registers, which DWARF numbers in this order. */
#define COMPAT_WORD_BYTES 4
#define COMPAT_REGISTER_COUNT 9
static const uint8_t compat_registers[COMPAT_REGISTER_COUNT] = {
    REGISTER_RAX, REGISTER_RCX, REGISTER_RDX, REGISTER_RBX, REGISTER_RSP,
    REGISTER_RBP, REGISTER_RSI, REGISTER_RDI, REGISTER_RIP};

/* PRESERVED_REGISTER_COUNT of them. 32-bit code has fewer, and never names the last two. */
static inline const uint8_t *preserved_registers_of(int is_32_bit)
{
    static const uint8_t compat[PRESERVED_REGISTER_COUNT] = {
        REGISTER_RBX, REGISTER_RBP, REGISTER_RSI, REGISTER_RDI, REGISTER_R14, REGISTER_R15};
    return is_32_bit ? compat : preserved_registers;
}

/* When a signal handler returns, the stack pointer is at a ucontext_t that holds these. */
#define SIGNAL_REGISTERS_OFFSET_BYTES 40
static const uint8_t signal_register_order[REGISTER_COUNT] = {
    REGISTER_R8,  REGISTER_R9,  REGISTER_R10, REGISTER_R11, REGISTER_R12, REGISTER_R13,
    REGISTER_R14, REGISTER_R15, REGISTER_RDI, REGISTER_RSI, REGISTER_RBP, REGISTER_RBX,
    REGISTER_RDX, REGISTER_RAX, REGISTER_RCX, REGISTER_RSP, REGISTER_RIP};

/* The same for 32-bit code. The two words before the pc are no registers, and go to unused ones. */
#define COMPAT_SIGNAL_REGISTER_COUNT 11
static const uint8_t compat_signal_register_order[COMPAT_SIGNAL_REGISTER_COUNT] = {
    REGISTER_RDI, REGISTER_RSI, REGISTER_RBP, REGISTER_RSP, REGISTER_RBX, REGISTER_RDX,
    REGISTER_RCX, REGISTER_RAX, REGISTER_R8,  REGISTER_R9,  REGISTER_RIP};

#pragma once

#include <stdint.h>

/* What tracer_stub.S pushes: the state in which the hooked function was entered. */
typedef struct TracerFrame {
    uint64_t next; /* where the stub goes afterwards */
    uint64_t hook; /* the address of a ProbeHook */
    uint64_t r15, r14, r13, r12, r11, r10, r9, r8, argument1, rsi, rbp, rbx, rdx, rcx, flags,
        result;
    uint64_t return_address;
} TracerFrame;

typedef struct BorrowedRegisters {
    uint64_t rax, rcx, r11, rdi, rsi, spare;
} BorrowedRegisters;

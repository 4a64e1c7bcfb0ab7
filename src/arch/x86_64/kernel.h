#pragma once

#include <linux/types.h>

#include "arch/x86_64/abi.h"

/* The kernel's struct pt_regs. */
struct KernelRegisters {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    __u64 orig_ax, ip, cs, flags, sp, ss;
};

/* A field's index, with the struct taken as an array of words. */
#define PLACE_OF(field) (__builtin_offsetof(struct KernelRegisters, field) / sizeof(__u64))

/* Its fields by their roles in a system call. A compat call is one of a 32-bit program. */
#define CALL_NUMBER orig_ax
#define CALL_ARGUMENT1 di
#define CALL_ARGUMENT2 si
#define CALL_ARGUMENT3 dx
#define CALL_ARGUMENT4 r10
#define CALL_ARGUMENT5 r8
#define CALL_ARGUMENT6 r9
#define COMPAT_ARGUMENT1 bx
#define CODE_POINTER ip
#define FRAME_POINTER_FIELD bp

#define RUNS_64_BIT_CODE(registers) ((__u16)(registers)->cs == USER_CODE_SEGMENT)
#define RUNS_32_BIT_CODE(registers) ((__u16)(registers)->cs == 0x23)
/* The resume flag is set after a fault, and inside an instruction that has a repeat prefix. */
#define RESUMES_INSTRUCTION(registers) (((registers)->flags & 0x10000) != 0)
#define IS_REPEAT_PREFIX(byte) (((byte) | 1) == 0xf3)
#define FORGET_CODE_MODE(registers) ((registers)->cs = 0)

#ifdef __bpf__
#define __TARGET_ARCH_x86                                          /* for libbpf */
#define THREAD_POINTER_FIELD fsbase                                /* of struct thread_struct */
#define IS_IN_COMPAT_CALL(task) ((task)->thread_info.status & 0x2) /* TS_COMPAT */
#define SAVED_STACK_POINTER_OFFSET 144 /* in a signal frame, from its stack_t */

/* The kernel's struct pt_regs, as far as it is read without a copy. */
struct pt_regs___call {
    unsigned long r10, r9, r8, dx, si, di, orig_ax, cs;
} __attribute__((preserve_access_index));
#else
#include <stdint.h>

/* Stores the REGISTER_COUNT registers of arch/registers.h. */
void registers_in_dwarf_order(const struct KernelRegisters *from, uint64_t *to);

/* The same from a perf sample with this mask: rax to rsp, rip, and r8 to r15. */
#define PERF_REGISTER_MASK 0xff01ff
void perf_registers_in_dwarf_order(const uint64_t *from, uint64_t *to);
#endif

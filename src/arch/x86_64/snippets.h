#pragma once

#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "arch/x86_64/patterns.h"

#define JUMP_OPCODE 0xe9
#define TRAP_OPCODE 0xcc

typedef struct Jump {
    uint8_t opcode;
    uint32_t distance; /* from the jump's end */
} __attribute__((packed)) Jump;

static inline void encode_jump(uint8_t *code, uint64_t from, uint64_t to)
{
    memcpy(code, &(Jump){JUMP_OPCODE, to - from - sizeof(Jump)}, sizeof(Jump));
}

/* The moved instructions follow. The data is never written, so it can share a line with code. */
typedef struct Thunk {
    uint64_t body;
    uint64_t argument;
    uint8_t save[5];  /* mov %rax, -8(%rsp) */
    uint8_t point[7]; /* lea body(%rip), %rax */
    uint8_t jump[2];  /* jmp *handler(%rip) */
    int32_t handler_distance;
} __attribute__((packed)) Thunk;

#define THUNK_CODE_OFFSET offsetof(Thunk, save)

/* The thunk at `address` jumps to the handler whose address is at `handler_slot`. */
static inline Thunk thunk_make(uint64_t address, uint64_t body, uint64_t argument,
                               uint64_t handler_slot)
{
    return (Thunk){body,
                   argument,
                   .save = {0x48, 0x89, 0x44, 0x24, 0xf8},
                   .point = {0x48, 0x8d, 0x05, (uint8_t)-offsetof(Thunk, jump), 0xff, 0xff, 0xff},
                   .jump = {0xff, 0x25},
                   .handler_distance = (int32_t)(handler_slot - address - sizeof(Thunk))};
}

/* push $number; pop %rax; syscall */
#define SYSCALL_CODE(name) 0x6a, SYS_##name, 0x58, 0x0f, 0x05

/* On entry rbx is a signal frame's address, and r11 the function or rax the system call. At
 * CALL_FINISHED the result is the first argument.
 *
 * rt_sigreturn makes the kernel forget an interrupted wait. So if rbp is not 0, the thread first
 * finishes that wait, with its own signal mask, and puts the result into the frame. */
/* clang-format off */
static const uint8_t call_code[] = {
    0x0f, 0x05, 0xeb, 0x03, /* syscall; jmp over the call */
    0x41, 0xff, 0xd3, /* call *%r11 */
    0x48, 0x89, 0xc7, /* mov %rax, %rdi */
    0x48, 0x89, 0xdc, /* mov %rbx, %rsp */
    SYSCALL_CODE(getpid), /* for the recorder to see */
    0x85, 0xed, 0x74, 35, /* test %ebp, %ebp; jz to the rt_sigreturn */
    0x6a, SIG_SETMASK, 0x5f, /* push $SIG_SETMASK; pop %rdi */
    0x48, 0x8d, 0xb3, 0x28, 1, 0, 0, /* lea uc_sigmask(%rbx), %rsi */
    0x31, 0xd2, 0x6a, 8, 0x41, 0x5a, /* xor %edx, %edx; push $8; pop %r10 */
    SYSCALL_CODE(rt_sigprocmask),
    0xb8, SYS_restart_syscall, 0, 0, 0, 0x0f, 0x05, /* mov $number, %eax; syscall */
    0x48, 0x89, 0x83, 0x90, 0, 0, 0, /* mov %rax, gregs[REG_RAX](%rbx) */
    SYSCALL_CODE(rt_sigreturn)};
/* clang-format on */

_Static_assert(offsetof(ucontext_t, uc_sigmask) == 0x128 &&
                   offsetof(ucontext_t, uc_mcontext.gregs[REG_RAX]) == 0x90,
               "call_code has the layout of a signal frame");

enum {
    SYSCALL_ENTRY = 0,
    CALL_ENTRY = 4,
    CALL_FINISHED = 18
};

/* Two places in glibc that have unwind rules, and that a continuation borrows. The first is
 * getppid, which ends in a system call and a return. The second is the return from a signal
 * handler, with the padding after it, where a jump to %rbx takes the place of two bytes. */
static const uint8_t libc_call_code[] = {0xb8, SYS_getppid, 0, 0, 0, 0x0f, 0x05, 0xc3};
#define LIBC_CALL_SITE 5
static const uint8_t libc_restorer_code[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0,
                                             0,    0x0f, 0x05};
static const uint8_t restorer_padding[] = {0x0f, 0x1f};
static const uint8_t return_site_code[] = {0xff, 0xe3};

/* execve with the registers as they are, and else exit(126). */
#define EXEC_CODE                                                                                  \
    {                                                                                              \
        SYSCALL_CODE(execve), 0x6a, 126, 0x5f, SYSCALL_CODE(exit)                                  \
    }

/* A breakpoint that is harmless with nobody there to catch it, and then `ret`. */
static const uint8_t notice_code[] = {SYSCALL_CODE(getpid), 0xc3};
#define NOTICE_FINISHED 5

/* Where an empty function, whose 16 bytes at `address` are `code`, has room for that; or 0. */
static inline uint64_t notice_place(const uint8_t *code, uint64_t address)
{
    static const uint8_t padding_starts[] = {0x0f, 0x66, 0x90, TRAP_OPCODE};
    size_t offset = code_endbr_size(code);
    bool has_room =
        code[offset] == 0xc3 && memchr(padding_starts, code[offset + 1], sizeof padding_starts);
    return has_room ? address + offset : 0;
}

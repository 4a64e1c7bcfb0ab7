#pragma once

#include <setjmp.h>
#include <stdbool.h>
#include <ucontext.h>

#include "arch/x86_64/registers.h"

/* In uc_flags: the frame has XSAVE state, and its stack segment is to be restored exactly. */
#define CONTEXT_ALL_FLAGS 7

/* Places among the words of a signal frame's registers. */
#define SAVED_PC REG_RIP
#define SAVED_SP REG_RSP
#define SAVED_WORD_COUNT (REG_CSGSFS + 1)

/* A signal frame is known by the word that holds the code and stack segments. */
static inline bool are_saved_by_signal(const uint64_t words[SAVED_WORD_COUNT])
{
    return words[REG_CSGSFS] == (UINT64_C(0x2b) << 48 | USER_CODE_SEGMENT);
}

#define JUMP_BUFFER_RSP 6

/* glibc keeps the stack pointer mangled with a secret of the thread's. */
static inline uint64_t jump_target(const struct __jmp_buf_tag *buffer)
{
    uint64_t secret;
    __asm__("mov %%fs:0x30, %0" : "=r"(secret));
    uint64_t mangled = buffer->__jmpbuf[JUMP_BUFFER_RSP];
    return (mangled >> 17 | mangled << 47) ^ secret;
}

static inline uint64_t context_target(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RSP];
}

#define GCC_REGISTER_COUNT 18

/* `places` is where libgcc has found each register saved. Only a signal frame saves %r11. Returns
 * the stack pointer that such a frame holds, or 0. */
static inline uint64_t gcc_interrupted_sp(const uint64_t places[GCC_REGISTER_COUNT])
{
    const greg_t *saved = (const greg_t *)places[REGISTER_R11];
    return saved ? saved[REG_RSP - REG_R11] : 0;
}

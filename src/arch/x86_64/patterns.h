/* The few instruction sequences that unwinding and naming recognise by their bytes. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "arch/x86_64/abi.h"

#define CODE_BEFORE_BYTES 8
#define CODE_AFTER_BYTES 16

/* The code on both sides of an address. What lies outside the file's code is zero. */
typedef struct CodeWindow {
    uint8_t before[CODE_BEFORE_BYTES];
    uint8_t after[CODE_AFTER_BYTES];
} CodeWindow;

static inline int64_t code_displacement(const uint8_t *bytes)
{
    int32_t displacement;
    memcpy(&displacement, bytes, sizeof displacement);
    return displacement;
}

static inline size_t code_endbr_size(const uint8_t *code)
{
    return memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
}

/* `distance` is from the address to the function that was called. */
static inline bool code_follows_direct_call(const CodeWindow *code, int64_t *distance)
{
    const uint8_t *call = code->before + CODE_BEFORE_BYTES - 5;
    *distance = code_displacement(call + 1);
    return call[0] == 0xe8;
}

/* Opcode FF /2, whose length follows from its ModRM and SIB bytes. */
static inline bool code_follows_indirect_call(const CodeWindow *code)
{
    for (int size = 2; size <= 7; size++) {
        const uint8_t *call = code->before + CODE_BEFORE_BYTES - size;
        if (call[0] != 0xff || (call[1] & 0x38) != 0x10)
            continue;
        int mode = call[1] >> 6;
        bool has_sib = mode != 3 && (call[1] & 7) == 4;
        int base = (has_sib && size > 2 ? call[2] : call[1]) & 7;
        int displacement_size = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
        if (size == 2 + has_sib + displacement_size)
            return true;
    }
    return false;
}

static inline bool code_follows_call(const CodeWindow *code)
{
    int64_t distance;
    return code_follows_direct_call(code, &distance) || code_follows_indirect_call(code);
}

/* A system call lies at most a test and a branch back. */
static inline bool code_follows_system_call(const CodeWindow *code)
{
    return memmem(code->before, CODE_BEFORE_BYTES, "\x0f\x05", 2) != NULL;
}

/* The return from a signal handler ends just before the address. Only a continuation goes there. */
static inline bool code_follows_signal_return(const CodeWindow *code)
{
    return memcmp(code->before, "\xc7\xc0\x0f\0\0\0\x0f\x05", CODE_BEFORE_BYTES) == 0;
}

/* mov $SYS_rt_sigreturn, %rax; syscall */
static inline bool code_returns_from_signal(const CodeWindow *code)
{
    return memcmp(code->after, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9) == 0;
}

/* 32-bit code has two ways, for handlers with and without a siginfo_t. Returns how far above the
 * stack pointer the registers are then; or 0 for any other code. */
static inline int code_32_bit_signal_offset(const CodeWindow *code)
{
    return memcmp(code->after, "\x58\xb8\x77\0\0\0\xcd\x80", 8) == 0 ? 20
           : memcmp(code->after, "\xb8\xad\0\0\0\xcd\x80", 7) == 0   ? 176
                                                                     : 0;
}

/* A program starts by clearing the frame pointer, and the loader by passing on its stack. */
static inline bool code_starts_process(const CodeWindow *code)
{
    const uint8_t *first = code->after + code_endbr_size(code->after);
    return memcmp(first, "\x31\xed", 2) == 0 || memcmp(first, "\x48\x31\xed", 3) == 0 ||
           memcmp(first, "\x48\x89\xe7", 3) == 0 || memcmp(first, "\x89\xe0", 2) == 0;
}

/* musl's clone clears the frame pointer, calls the thread's function, exits and halts. */
static inline bool code_starts_thread(const CodeWindow *code)
{
    return memmem(code->before, CODE_BEFORE_BYTES, "\x31\xed", 2) &&
           memmem(code->after, CODE_AFTER_BYTES, "\x0f\x05\xf4", 3);
}

/* For a function that only jumps to another, `distance` is from the address to that one. */
static inline bool code_only_jumps(const CodeWindow *code, int64_t *distance)
{
    size_t at = code_endbr_size(code->after);
    *distance = (int64_t)at + 5 + code_displacement(code->after + at + 1);
    return code->after[at] == 0xe9;
}

/* For a PLT stub of 8 or 16 bytes, `distance` is from its start to the GOT slot that it jumps
 * through. Before the jump, mold's stubs load their index and bfd's may have a `bnd` prefix. */
static inline bool code_is_plt_stub(const CodeWindow *code, int64_t *distance)
{
    size_t at = code_endbr_size(code->after);
    if (memcmp(code->after + at, "\x41\xbb", 2) == 0)
        at += 6;
    else if (code->after[at] == 0xf2)
        at++;
    *distance = (int64_t)at + 6 + code_displacement(code->after + at + 2);
    return memcmp(code->after + at, "\xff\x25", 2) == 0;
}

/* The same in 32-bit code, where a stub has its slot's address or its offset in the GOT. */
static inline bool code_is_32_bit_plt_stub(const CodeWindow *code, uint64_t got_address,
                                           uint64_t *slot_address)
{
    const uint8_t *jump = code->after + (memcmp(code->after, "\xf3\x0f\x1e\xfb", 4) == 0 ? 4 : 0);
    *slot_address = (uint32_t)(code_displacement(jump + 2) + (jump[1] == 0xa3 ? got_address : 0));
    return jump[0] == 0xff && (jump[1] == 0xa3 || jump[1] == 0x25);
}

/* A stub that is never bound lazily may be just the jump and a two-byte nop. */
static inline size_t code_plt_stub_size(const CodeWindow *code)
{
    bool is_short = code->after[0] == 0xff && memcmp(code->after + 6, "\x66\x90", 2) == 0;
    return is_short ? 8 : 16;
}

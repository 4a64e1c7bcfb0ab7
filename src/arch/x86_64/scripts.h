/* Where glibc and LuaJIT keep, on x86-64, what leads from a thread to its interpreter's state. */
#pragma once

#include <linux/types.h>

/* From the thread pointer: the first 32 pthread keys, each a sequence number and a value. */
#define THREAD_KEYS_OFFSET 0x310
#define THREAD_KEY_COUNT 32
#define POINTER_GUARD_OFFSET 0x30

/* A jmp_buf holds the stack pointer here, scrambled with the thread's pointer guard. */
#define JUMP_BUFFER_STACK_OFFSET 48
#define JUMP_BUFFER_BYTES 200
static inline __u64 unscramble_pointer(__u64 word, __u64 guard)
{
    return (word >> 17 | word << 47) ^ guard;
}

/* The lowest bits of every scrambled pointer, which come from the pointer's highest, all zero. */
static inline __u16 scrambled_pointer_mark(__u64 guard)
{
    return guard >> 47;
}

/* The fields of KernelRegisters in which LuaJIT's interpreter has the base of the Lua frame, the
 * next bytecode, and across a call of a C helper either that base or the lua_State. */
#define LUAJIT_BASE_REGISTER dx
#define LUAJIT_PC_REGISTER bx
#define LUAJIT_SAVED_REGISTER bp

/* The native frame that LuaJIT's interpreter and traces run in. It lies at a multiple of 16. */
struct LuajitNativeFrame {
    __u64 scratch;
    __s32 result_count; /* negative if the frame runs no Lua function */
    __s32 error_function;
    __u64 state;
    __u64 pc;
    __u64 previous;
    __u64 saved[4];
    __u64 return_address;
};
#define LUAJIT_SAVED_REGISTERS                                                                     \
    {                                                                                              \
        REGISTER_R14, REGISTER_R15, REGISTER_RBX, REGISTER_RBP                                     \
    }

/* Whether the instruction at `address`, of at least 7 bytes, puts `target` into a register. */
static inline _Bool code_loads_address(const __u8 *code, __u64 address, __u64 target)
{
    __s32 operand;
    if ((code[0] & 0xf8) == 0xb8) {
        __builtin_memcpy(&operand, code + 1, sizeof operand);
        return (__u32)operand == target;
    }
    __builtin_memcpy(&operand, code + 3, sizeof operand);
    return code[1] == 0x8d && (code[2] & 0xc7) == 5 && address + 7 + operand == target;
}

static inline _Bool code_calls_address(const __u8 *code, __u64 address, __u64 target)
{
    __s32 operand;
    __builtin_memcpy(&operand, code + 1, sizeof operand);
    return code[0] == 0xe8 && address + 5 + operand == target;
}

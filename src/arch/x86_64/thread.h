#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "arch/x86_64/kernel.h"

/* Where /proc/TID/status tells of a shadow stack. */
#define SHADOW_STACK_STATUS_KEY "x86_Thread_features"
#define SHADOW_STACK_FEATURE "shstk"

typedef union ThreadRegisters {
    struct user_regs_struct native; /* only for this folder */
    struct KernelRegisters kernel;
    /* The arguments are a system call's; the first three are a function's too. The instruction that
     * makes a system call leaves the pc and the flags in two more registers. */
    struct {
        uint64_t preserved[5], base, system_call_flags, argument4, argument6, argument5, result;
        uint64_t system_call_pc, argument3, argument2, argument1, system_call;
        uint64_t pc, code_segment, flags, sp, stack_segment, thread_pointer, second_thread_pointer;
    };
} ThreadRegisters;

/* These return as ptrace does. */
long registers_read(pid_t tid, ThreadRegisters *registers);
long registers_write(pid_t tid, const ThreadRegisters *registers);

void registers_set_arguments(ThreadRegisters *registers, const uint64_t arguments[6]);

/* Makes a thread that stands at a function's entry return from that function. */
static inline void registers_return(ThreadRegisters *registers, uint64_t address, uint64_t result)
{
    registers->pc = address;
    registers->sp += WORD_BYTES;
    registers->result = result;
}

/* Returns NULL on failure. */
GByteArray *vector_state_read(pid_t tid);
void vector_state_write(pid_t tid, const GByteArray *state);

/* The start of a signal frame: all that an unwinder reads of one. */
typedef struct SignalContext {
    uint64_t header[5];
    uint64_t registers[17];
} SignalContext;

SignalContext signal_context_of(const ThreadRegisters *registers);

/* Returns a frame from which rt_sigreturn restores this state, and its place below the red zone. */
GByteArray *signal_frame_new(const ThreadRegisters *registers, const GByteArray *vector_state,
                             uint64_t signal_mask, uint64_t *address);

/* A call through `call_code` of arch/snippets.h: of a function if it has a stack, `sp`. */
typedef struct RemoteCall {
    uint64_t code_address;
    uint64_t frame_address; /* of the signal frame that the thread returns through */
    uint64_t system_call;
    uint64_t function;
    uint64_t sp;
    bool restarts_wait; /* by restart_syscall, before it returns through the frame */
} RemoteCall;

void registers_prepare_call(ThreadRegisters *registers, const RemoteCall *call,
                            const uint64_t arguments[6]);

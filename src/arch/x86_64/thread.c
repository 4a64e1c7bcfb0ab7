#include "arch/x86_64/thread.h"

#include <cpuid.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/x86_64/context.h"
#include "arch/x86_64/snippets.h"

#define DIRECTION_FLAG 0x400

#define XSAVE_LIMIT_BYTES (32 * 1024)
#define XSAVE_NOTE_OFFSET 464
#define XSAVE_FEATURES_OFFSET 512
#define XSAVE_LEAST_BYTES 576
#define XSAVE_LEGACY_FEATURES 3

G_STATIC_ASSERT(offsetof(ThreadRegisters, thread_pointer) ==
                offsetof(ThreadRegisters, native.fs_base));

long registers_read(pid_t tid, ThreadRegisters *registers)
{
    return ptrace(PTRACE_GETREGS, tid, NULL, registers);
}

long registers_write(pid_t tid, const ThreadRegisters *registers)
{
    return ptrace(PTRACE_SETREGS, tid, NULL, registers);
}

void registers_set_arguments(ThreadRegisters *registers, const uint64_t arguments[6])
{
    registers->native.rdi = arguments[0];
    registers->native.rsi = arguments[1];
    registers->native.rdx = arguments[2];
    registers->native.r10 = arguments[3];
    registers->native.r8 = arguments[4];
    registers->native.r9 = arguments[5];
}

void registers_in_dwarf_order(const struct KernelRegisters *from, uint64_t *to)
{
    const uint64_t ordered[REGISTER_COUNT] = {from->ax,  from->dx,  from->cx,  from->bx,  from->si,
                                              from->di,  from->bp,  from->sp,  from->r8,  from->r9,
                                              from->r10, from->r11, from->r12, from->r13, from->r14,
                                              from->r15, from->ip};
    memcpy(to, ordered, sizeof ordered);
}

void perf_registers_in_dwarf_order(const uint64_t *from, uint64_t *to)
{
    static const uint8_t places[REGISTER_COUNT] = {0,  3,  2,  1,  4,  5,  6,  7, 9,
                                                   10, 11, 12, 13, 14, 15, 16, 8};
    for (int i = 0; i < REGISTER_COUNT; i++)
        to[i] = from[places[i]];
}

GByteArray *vector_state_read(pid_t tid)
{
    g_autofree uint8_t *bytes = g_malloc0(XSAVE_LIMIT_BYTES);
    struct iovec state = {bytes, XSAVE_LIMIT_BYTES};
    if (ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &state) != 0)
        return NULL;
    return g_byte_array_new_take(g_steal_pointer(&bytes), state.iov_len);
}

void vector_state_write(pid_t tid, const GByteArray *state)
{
    ptrace(PTRACE_SETREGSET, tid, NT_X86_XSTATE, &(struct iovec){state->data, state->len});
}

/* The kernel takes from a frame no more than the thread has been granted, so this keeps only the
 * parts that are in use, and marks them as the kernel would. */
static GByteArray *frame_vector_state(const GByteArray *state)
{
    struct _fpx_sw_bytes note = {.magic1 = FP_XSTATE_MAGIC1, .xstate_size = XSAVE_LEAST_BYTES};
    memcpy(&note.xstate_bv, state->data + XSAVE_FEATURES_OFFSET, sizeof note.xstate_bv);
    note.xstate_bv |= XSAVE_LEGACY_FEATURES;
    for (unsigned feature = 2; feature < 64; feature++) {
        unsigned size_bytes, offset, unused;
        if (note.xstate_bv >> feature & 1 &&
            __get_cpuid_count(0xd, feature, &size_bytes, &offset, &unused, &unused))
            note.xstate_size = MIN(MAX(note.xstate_size, offset + size_bytes), state->len);
    }
    note.extended_size = note.xstate_size + sizeof(uint32_t);
    GByteArray *copy = g_byte_array_append(g_byte_array_new(), state->data, note.xstate_size);
    memcpy(copy->data + XSAVE_NOTE_OFFSET, &note, sizeof note);
    return g_byte_array_append(copy, (uint8_t *)&(uint32_t){FP_XSTATE_MAGIC2}, sizeof(uint32_t));
}

G_STATIC_ASSERT(sizeof(SignalContext) == offsetof(ucontext_t, uc_mcontext.gregs[REG_EFL]));

SignalContext signal_context_of(const ThreadRegisters *registers)
{
    const struct user_regs_struct *own = &registers->native;
    return (SignalContext){.registers = {own->r8, own->r9, own->r10, own->r11, own->r12, own->r13,
                                         own->r14, own->r15, own->rdi, own->rsi, own->rbp, own->rbx,
                                         own->rdx, own->rax, own->rcx, own->rsp, own->rip}};
}

GByteArray *signal_frame_new(const ThreadRegisters *registers, const GByteArray *vector_state,
                             uint64_t signal_mask, uint64_t *address)
{
    struct user_regs_struct own = registers->native;
    g_autoptr(GByteArray) vectors = frame_vector_state(vector_state);
    uint64_t vectors_address = (own.rsp - RED_ZONE_BYTES - vectors->len) & -UINT64_C(64);
    ucontext_t frame = {.uc_mcontext.gregs = {[REG_EFL] = own.eflags, own.cs | own.ss << 48}};
    SignalContext context = signal_context_of(registers);
    memcpy(&frame, &context, sizeof context);
    frame.uc_flags = CONTEXT_ALL_FLAGS;
    /* Flags that make no sense leave the alternate signal stack as it is. */
    frame.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;
    memcpy(&frame.uc_mcontext.fpregs, &vectors_address, sizeof vectors_address);
    memcpy(&frame.uc_sigmask, &signal_mask, sizeof signal_mask);
    size_t frame_bytes = offsetof(ucontext_t, uc_sigmask) + sizeof frame.uc_sigmask;
    *address = (vectors_address - frame_bytes) & -UINT64_C(16);
    size_t offset = vectors_address - *address;
    GByteArray *bytes = g_byte_array_new_take(g_malloc0(offset), offset);
    memcpy(bytes->data, &frame, frame_bytes);
    return g_byte_array_append(bytes, vectors->data, vectors->len);
}

void registers_prepare_call(ThreadRegisters *registers, const RemoteCall *call,
                            const uint64_t arguments[6])
{
    registers_set_arguments(registers, arguments);
    struct user_regs_struct *native = &registers->native;
    native->rcx = arguments[3];
    native->rax = call->system_call;
    native->r11 = call->function;
    native->rbx = call->frame_address;
    native->rbp = call->restarts_wait;
    native->rsp = call->sp ? call->sp : call->frame_address;
    native->rip = call->code_address + (call->sp ? CALL_ENTRY : SYSCALL_ENTRY);
    native->orig_rax = -1;
    native->eflags &= ~DIRECTION_FLAG;
}

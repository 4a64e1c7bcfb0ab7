#include "instrument/patch/remote.h"

#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "arch/registers.h"
#include "base/duration.h"
#include "base/error.h"
#include "os/descriptor.h"

#define CALL_PATIENCE_NS (20 * SECOND_NS)
#define STACK_BYTES (256 * 1024)
#define DIRECTION_FLAG 0x400

#define XSAVE_LIMIT_BYTES (32 * 1024)
#define XSAVE_NOTE_OFFSET 464
#define XSAVE_FEATURES_OFFSET 512
#define XSAVE_LEAST_BYTES 576
#define XSAVE_LEGACY_FEATURES 3
#define FRAME_FLAGS 7 /* it has XSAVE state, and the stack segment is to be restored exactly */

/* On entry rbx is the frame's address, and r11 the function or rax the system call. */
static const uint8_t call_code[] = {
    0x0f, 0x05, /* syscall */
    0xeb, 0x03, /* jmp over the call */
    0x41, 0xff,
    0xd3, /* call *%r11 */
    0x48, 0x89,
    0xc7, /* mov %rax, %rdi */
    0x48, 0x89,
    0xdc, /* mov %rbx, %rsp */
    0x6a, SYS_getpid,
    0x58,       /* push, pop %rax */
    0x0f, 0x05, /* syscall, for the recorder to see */
    0x6a, SYS_rt_sigreturn,
    0x58,       /* push, pop %rax */
    0x0f, 0x05, /* syscall */
};

enum {
    SYSCALL_ENTRY = 0,
    CALL_ENTRY = 4,
    CALL_FINISHED = 18
};

G_STATIC_ASSERT(sizeof call_code <= REMOTE_CODE_BYTES);

/* The end of a last page of code, which no instruction uses. */
static uint64_t find_spare_code(const Target *target)
{
    for (guint i = target->libraries->len; i--;) {
        const Library *library = target->libraries->pdata[i];
        bool stays = i == 0 || library == target_loader(target) || library == target_libc(target);
        uint64_t spare_bytes = -library->code.end % PAGE_BYTES;
        if (stays && spare_bytes >= REMOTE_CODE_BYTES)
            return library->code.end + spare_bytes - REMOTE_CODE_BYTES;
    }
    return 0;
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

static bool write_frame(Remote *remote)
{
    ThreadRegisters own = remote->own_registers;
    if (registers_will_restart(&own)) {
        own.rip -= SYSCALL_INSTRUCTION_BYTES;
        own.rax = own.orig_rax;
    }
    g_autoptr(GByteArray) vectors = frame_vector_state(remote->own_vector_state);
    uint64_t vectors_address = (own.rsp - RED_ZONE_BYTES - vectors->len) & -UINT64_C(64);
    /* Flags that make no sense leave the alternate signal stack as it is. */
    ucontext_t frame = {.uc_flags = FRAME_FLAGS,
                        .uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE,
                        .uc_mcontext.gregs = {own.r8, own.r9, own.r10, own.r11, own.r12, own.r13,
                                              own.r14, own.r15, own.rdi, own.rsi, own.rbp, own.rbx,
                                              own.rdx, own.rax, own.rcx, own.rsp, own.rip,
                                              own.eflags, own.cs | own.ss << 48}};
    memcpy(&frame.uc_mcontext.fpregs, &vectors_address, sizeof vectors_address);
    memcpy(&frame.uc_sigmask, &remote->own_signal_mask, sizeof remote->own_signal_mask);
    size_t frame_bytes = offsetof(ucontext_t, uc_sigmask) + sizeof frame.uc_sigmask;
    remote->frame_address = (vectors_address - frame_bytes) & -UINT64_C(16);
    return target_write(remote->target, vectors_address, vectors->data, vectors->len) &&
           target_write(remote->target, remote->frame_address, &frame, frame_bytes);
}

static bool save_state(Remote *remote)
{
    pid_t tid = remote->tracee->tid;
    struct iovec vectors = {g_malloc0(XSAVE_LIMIT_BYTES), XSAVE_LIMIT_BYTES};
    bool saved = ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &vectors) == 0 &&
                 ptrace(PTRACE_GETSIGMASK, tid, sizeof(uint64_t), &remote->own_signal_mask) == 0;
    remote->own_vector_state = g_byte_array_new_take(vectors.iov_base, vectors.iov_len);
    return saved;
}

bool remote_begin(Remote *remote, Target *target, Tracee *tracee, GError **error)
{
    *remote = (Remote){.target = target,
                       .tracee = tracee,
                       .own_registers = tracee->registers,
                       .own_call_start_ns = tracee->call_start_ns,
                       .code_address = find_spare_code(target)};
    if (!target->despite_seccomp && thread_is_sandboxed(tracee->tid))
        return tracee_explain_sandbox(target->pid, error);
    if (save_state(remote) && write_frame(remote) &&
        target_read(target, remote->code_address, remote->replaced_code, sizeof call_code) &&
        target_write(target, remote->code_address, call_code, sizeof call_code))
        return true;
    g_clear_pointer(&remote->own_vector_state, g_byte_array_unref);
    return error_set(error,
                     "cannot hook %d: its code or its stack cannot be written to; check that no "
                     "security policy forbids debugging it",
                     target->pid);
}

/* The title's handlers wait until the thread is itself again. A fault that is blocked kills. */
static void block_signals(const Remote *remote)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    uint64_t mask = UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        mask &= ~(UINT64_C(1) << (faults[i] - 1));
    mask |= remote->own_signal_mask;
    ptrace(PTRACE_SETSIGMASK, remote->tracee->tid, sizeof mask, &mask);
}

static bool run_until_finished(Remote *remote)
{
    Tracee *tracee = remote->tracee;
    int64_t deadline_ns = clock_now_ns() + CALL_PATIENCE_NS;
    do {
        /* Job control stops the thread again when it is released. */
        if (tracee->stop == STOP_GROUP)
            tracee->stop = STOP_INTERRUPT;
        tracee_resume(tracee, PTRACE_SYSCALL);
        Stop stop = tracee_wait(tracee, deadline_ns);
        if (stop == STOP_NONE || stop == STOP_GONE || stop == STOP_EXEC)
            return false;
    } while (tracee->stop != STOP_SYSCALL ||
             tracee->registers.rip != remote->code_address + CALL_FINISHED);

    /* An interrupt's stop is where the kernel decides on restarts, as it was when this began. */
    tracee_interrupt(tracee);
    tracee_resume(tracee, PTRACE_CONT);
    return tracee_wait_until_held(tracee, deadline_ns);
}

static int64_t run(Remote *remote, ThreadRegisters registers, int entry, RemoteArguments arguments)
{
    if (remote->is_lost)
        return -ESRCH;
    registers.rip = remote->code_address + entry;
    registers.rbx = remote->frame_address;
    registers.orig_rax = -1;
    registers.eflags &= ~DIRECTION_FLAG;
    registers.rdi = arguments.values[0];
    registers.rsi = arguments.values[1];
    registers.rdx = arguments.values[2];
    registers.rcx = registers.r10 = arguments.values[3];
    registers.r8 = arguments.values[4];
    registers.r9 = arguments.values[5];
    remote->tracee->registers = registers;
    tracee_store_registers(remote->tracee);
    if (!remote->has_run)
        block_signals(remote);
    remote->has_run = true;
    remote->is_lost = !run_until_finished(remote);
    return remote->is_lost ? -ESRCH : (int64_t)remote->tracee->registers.rdi;
}

int64_t remote_syscall(Remote *remote, int number, RemoteArguments arguments)
{
    ThreadRegisters registers = remote->own_registers;
    registers.rax = number;
    registers.rsp = remote->frame_address;
    return run(remote, registers, SYSCALL_ENTRY, arguments);
}

/* The thread's own stack may be a small one. */
static bool make_stack(Remote *remote)
{
    if (remote->stack_address)
        return true;
    int64_t address = remote_syscall(
        remote, SYS_mmap,
        ARGUMENTS(0, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1));
    if (address < 0)
        return false;
    remote->stack_address = address;
    remote->stack_top = address + STACK_BYTES;
    return true;
}

int64_t remote_call(Remote *remote, uint64_t function, RemoteArguments arguments)
{
    if (!make_stack(remote))
        return remote->is_lost ? -ESRCH : -ENOMEM;
    ThreadRegisters registers = remote->own_registers;
    registers.rax = 0;
    registers.r11 = function;
    registers.rsp = remote->stack_top;
    return run(remote, registers, CALL_ENTRY, arguments);
}

uint64_t remote_push(Remote *remote, const void *bytes, size_t size_bytes)
{
    if (!make_stack(remote))
        return 0;
    remote->stack_top = (remote->stack_top - size_bytes) & -UINT64_C(16);
    return target_write(remote->target, remote->stack_top, bytes, size_bytes) ? remote->stack_top
                                                                              : 0;
}

int remote_take_file(Remote *remote, int title_fd)
{
    int fd = descriptor_take_memfd(remote->tracee->tid, title_fd);
    remote_syscall(remote, SYS_close, ARGUMENTS(title_fd));
    return fd;
}

void remote_end(Remote *remote)
{
    Tracee *tracee = remote->tracee;
    if (remote->stack_address)
        remote_syscall(remote, SYS_munmap, ARGUMENTS(remote->stack_address, STACK_BYTES));
    if (!remote->is_lost) {
        /* The registers come last: until then the way back is the frame. */
        struct iovec vectors = {remote->own_vector_state->data, remote->own_vector_state->len};
        ptrace(PTRACE_SETREGSET, tracee->tid, NT_X86_XSTATE, &vectors);
        ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof(uint64_t), &remote->own_signal_mask);
        tracee->registers = remote->own_registers;
        tracee->call_start_ns = remote->own_call_start_ns;
        tracee_store_registers(tracee);
        target_write(remote->target, remote->code_address, remote->replaced_code, sizeof call_code);
    }
    g_clear_pointer(&remote->own_vector_state, g_byte_array_unref);
}

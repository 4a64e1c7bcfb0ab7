#include "instrument/patch/remote.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/snippets.h"
#include "base/duration.h"
#include "base/error.h"
#include "instrument/patch/continuation.h"
#include "os/descriptor.h"

#define CALL_PATIENCE_NS (20 * SECOND_NS)
#define STACK_BYTES (256 * 1024)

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

/* Only the kernel knows what is left of such a wait. One with a deadline, or with no timeout, is
 * simply made again, in its own place. */
static bool needs_restart_syscall(const ThreadRegisters *registers)
{
    bool can_repeat = registers->system_call == SYS_futex
                          ? ((int)registers->argument2 & FUTEX_CMD_MASK) != FUTEX_WAIT
                          : registers->system_call == SYS_poll && (int)registers->argument3 < 0;
    return !can_repeat && registers_will_restart(registers) &&
           (int64_t)registers->result == -RESTART_WITH_TIME_LEFT;
}

static bool write_frame(Remote *remote)
{
    ThreadRegisters own = remote->resumed_registers;
    if (registers_will_restart(&own) && !needs_restart_syscall(&own)) {
        own.pc -= SYSCALL_INSTRUCTION_BYTES;
        own.result = own.system_call;
    }
    g_autoptr(GByteArray) frame = signal_frame_new(&own, remote->own_vector_state,
                                                   remote->own_signal_mask, &remote->frame_address);
    return target_write(remote->target, remote->frame_address, frame->data, frame->len);
}

static bool save_state(Remote *remote)
{
    pid_t tid = remote->tracee->tid;
    remote->own_vector_state = vector_state_read(tid);
    return remote->own_vector_state &&
           ptrace(PTRACE_GETSIGMASK, tid, sizeof(uint64_t), &remote->own_signal_mask) == 0;
}

bool remote_begin(Remote *remote, Target *target, Tracee *tracee, GError **error)
{
    *remote = (Remote){.target = target,
                       .tracee = tracee,
                       .own_registers = tracee->registers,
                       .resumed_registers = continuation_prepare(tracee),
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
             tracee->registers.pc != remote->code_address + CALL_FINISHED);

    /* An interrupt's stop is where the kernel decides on restarts, as it was when this began. */
    tracee_interrupt(tracee);
    tracee_resume(tracee, PTRACE_CONT);
    return tracee_wait_until_held(tracee, deadline_ns);
}

static int64_t run(Remote *remote, RemoteCall call, RemoteArguments arguments)
{
    if (remote->is_lost)
        return -ESRCH;
    call.code_address = remote->code_address;
    call.frame_address = remote->frame_address;
    call.restarts_wait = needs_restart_syscall(&remote->resumed_registers);
    remote->tracee->registers = remote->own_registers;
    registers_prepare_call(&remote->tracee->registers, &call, arguments.values);
    tracee_store_registers(remote->tracee);
    if (!remote->has_run)
        block_signals(remote);
    remote->has_run = true;
    remote->is_lost = !run_until_finished(remote);
    return remote->is_lost ? -ESRCH : (int64_t)remote->tracee->registers.argument1;
}

int64_t remote_syscall(Remote *remote, int number, RemoteArguments arguments)
{
    return run(remote, (RemoteCall){.system_call = number}, arguments);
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
    return run(remote, (RemoteCall){.function = function, .sp = remote->stack_top}, arguments);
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
        vector_state_write(tracee->tid, remote->own_vector_state);
        ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof(uint64_t), &remote->own_signal_mask);
        registers_write(tracee->tid, &remote->resumed_registers);
        tracee->registers = remote->own_registers;
        tracee->call_start_ns = remote->own_call_start_ns;
        target_write(remote->target, remote->code_address, remote->replaced_code, sizeof call_code);
    }
    g_clear_pointer(&remote->own_vector_state, g_byte_array_unref);
}

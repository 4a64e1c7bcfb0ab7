#include "instrument/translate/follow.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>

#include "base/duration.h"
#include "instrument/patch/continuation.h"
#include "instrument/patch/safe_point.h"
#include "instrument/translate/logs.h"
#include "protocol/seccomp.h"

/* A deadline that has passed, with which tracee_wait waits for one tick. */
#define ONE_TICK 1
#define PATIENCE_NS (2 * SECOND_NS)

/* An exception or a long jump lands with its frame's stack pointer, less any pushed arguments. */
#define PUSHED_ARGUMENTS_BYTES 128

typedef struct Follower {
    const FollowRequest *request;
    Tracee *tracee;
    ThreadRegisters *registers;
    CodeCache cache;
    Logs logs;
    FollowResult result;
    bool is_in_system_call;
    bool is_stale;         /* code that was translated may have been unmapped */
    uint64_t sp_at_signal; /* while a signal is being delivered */
    AddressRange callers;  /* the part of the stack that lies above the call */
    GArray *caller_sps;    /* of uint64_t, for each frame there; empty if they are not known */
    AddressRange signal_stack;
} Follower;

G_GNUC_PRINTF(3, 4)
static void end(Follower *follower, bool is_whole, const char *format, ...)
{
    if (follower->result.ending)
        return;
    va_list arguments;
    va_start(arguments, format);
    follower->result = (FollowResult){is_whole, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
}

/* Puts the thread into the original code, and logs the part of a block that it has run. */
static void leave_translation(Follower *follower)
{
    Block *block;
    const Landmark *landmark = code_cache_locate(&follower->cache, follower->registers->pc, &block);
    if (!landmark)
        return;
    unsigned done = translate_undo(landmark, block ? block->translation : NULL,
                                   &follower->cache.shared->slots, follower->registers);
    if (done && !(landmark->flags & LOGGED))
        logs_append(&follower->logs, code_cache_part(&follower->cache, block, done),
                    landmark->flags & BRANCH_TAKEN);
}

/* A fiber's stack may lie above the call too: in a caller's frame, or further on in a pool. */
static bool has_left_call(const Follower *follower, uint64_t sp)
{
    if (!range_holds(&follower->callers, sp) || range_holds(&follower->signal_stack, sp))
        return false;
    FOR_EACH (uint64_t, value, follower->caller_sps) {
        if (sp - *value <= PUSHED_ARGUMENTS_BYTES)
            return true;
    }
    const CodeCache *cache = &follower->cache;
    uint64_t return_address = 0;
    target_read(cache->target, cache->return_sp - sizeof sp, &return_address, sizeof sp);
    return !follower->caller_sps->len || return_address != cache->return_address;
}

static void check_for_end(Follower *follower)
{
    const CodeCache *cache = &follower->cache;
    uint64_t pc = follower->registers->pc, sp = follower->registers->sp;
    if (cache->stop_address && pc == cache->stop_address)
        end(follower, true, "the thread called PIXEndCapture");
    else if (pc == cache->return_address && sp == cache->return_sp)
        end(follower, true, "the call returned");
    else if (has_left_call(follower, sp))
        end(follower, true, "the call was left by an exception or a long jump");
}

static void forget_translations_if_needed(Follower *follower)
{
    CodeCache *cache = &follower->cache;
    const ThreadRegisters *registers = follower->registers;
    bool has_moved = cache->thread_pointer != registers->thread_pointer ||
                     cache->second_thread_pointer != registers->second_thread_pointer;
    if (!follower->is_stale && !has_moved && !code_cache_is_full(cache))
        return;
    logs_swap(&follower->logs);
    logs_archive(&follower->logs);
    code_cache_empty(cache);
    cache->thread_pointer = registers->thread_pointer;
    cache->second_thread_pointer = registers->second_thread_pointer;
    follower->is_stale = false;
}

/* Moves a thread that is in the original code into the translation, unless the trace is over. */
static void enter_translation(Follower *follower, bool is_indirect)
{
    ThreadRegisters *registers = follower->registers;
    /* The kernel is about to step back to the system call, or to run a handler first. */
    if (registers_will_restart(registers))
        return;
    check_for_end(follower);
    if (follower->result.ending)
        return;
    forget_translations_if_needed(follower);
    if (logs_are_full(&follower->logs))
        logs_swap(&follower->logs);
    const char *reason = NULL;
    uint64_t pc = code_cache_enter(&follower->cache, registers->pc, is_indirect, &reason);
    if (pc)
        registers->pc = pc;
    else
        end(follower, false, "the instruction at 0x%" PRIx64 " cannot be followed: %s",
            registers->pc, reason);
}

static void refresh_target(Follower *follower)
{
    if (target_is_alive(follower->request->target))
        target_refresh(follower->request->target);
}

/* The filter lies in the title, so any other stands in for it. */
static bool installs_filter(const ThreadRegisters *registers)
{
    struct sock_fprog filter = {1, &(struct sock_filter){0}};
    SeccompRequest request =
        seccomp_request_of(registers->system_call, registers->argument1, registers->argument2,
                           registers->argument3 ? &filter : NULL);
    return request.mode != SECCOMP_MODE_DISABLED;
}

static void on_system_call_entry(Follower *follower)
{
    ThreadRegisters *registers = follower->registers;
    leave_translation(follower);
    registers->system_call_pc = registers->pc;
    uint64_t number = registers->system_call;
    AddressRange range = {registers->argument1, registers->argument1 + registers->argument2};
    bool remaps = number == SYS_munmap || number == SYS_mprotect || number == SYS_pkey_mprotect ||
                  number == SYS_mremap || (number == SYS_mmap && registers->argument4 & MAP_FIXED);
    if (remaps && code_cache_depends_on(&follower->cache, range))
        follower->is_stale = true;
    if (number == SYS_exit || number == SYS_exit_group)
        end(follower, false, "the %s exited", number == SYS_exit ? "thread" : "title");
    if (number == SYS_execve || number == SYS_execveat)
        end(follower, false, "the title called exec");
    if (installs_filter(registers) && !follower->request->target->despite_seccomp)
        end(follower, false,
            "the thread installed a seccomp filter; if that allows futex, add --despite-seccomp");
}

/* The code that asks lies before all blocks. */
static bool is_asking(const Follower *follower)
{
    Block *block = NULL;
    return code_cache_locate(&follower->cache, follower->registers->pc, &block) && !block;
}

/* Returns false if the thread cannot be let go at this stop. */
static bool on_system_call(Follower *follower)
{
    follower->is_in_system_call = !follower->is_in_system_call;
    bool asks = is_asking(follower);
    if (follower->is_in_system_call) {
        if (!asks)
            on_system_call_entry(follower);
        return !asks;
    }
    if (asks) {
        leave_translation(follower);
        follower->registers->system_call = -1;
    }
    enter_translation(follower, asks);
    return true;
}

/* A fault in the copy of an instruction names the copy. */
static void correct_fault_address(const Follower *follower, uint64_t copy_pc)
{
    siginfo_t signal;
    pid_t tid = follower->tracee->tid;
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &signal) == 0 && signal.si_code > 0 &&
        (uint64_t)signal.si_addr == copy_pc) {
        signal.si_addr = (void *)follower->registers->pc;
        ptrace(PTRACE_SETSIGINFO, tid, NULL, &signal);
    }
}

/* The interrupt stops the thread again once the kernel has built the handler's frame, if any. */
static void on_signal(Follower *follower)
{
    uint64_t copy_pc = follower->registers->pc;
    leave_translation(follower);
    correct_fault_address(follower, copy_pc);
    follower->sp_at_signal = follower->registers->sp;
    tracee_interrupt(follower->tracee);
}

static void note_handler(Follower *follower)
{
    uint64_t sp = follower->registers->sp;
    stack_t stack = {0};
    target_read(follower->request->target, sp + sizeof sp + offsetof(ucontext_t, uc_stack), &stack,
                sizeof stack);
    uint64_t bottom = (uint64_t)stack.ss_sp;
    follower->signal_stack = (AddressRange){bottom, bottom + stack.ss_size};
    follower->cache.shared->slots.values[1] = sp;
    logs_append(&follower->logs, follower->cache.signal_mark, false);
}

static void on_interrupt(Follower *follower)
{
    leave_translation(follower);
    if (follower->sp_at_signal && follower->sp_at_signal != follower->registers->sp)
        note_handler(follower);
    follower->sp_at_signal = 0;
    continuation_begin(follower->tracee);
    enter_translation(follower, false);
}

/* Returns whether the trace is over, and the thread can be let go. */
static bool on_stop(Follower *follower)
{
    ThreadRegisters before = *follower->registers;
    bool can_go = true;
    switch (follower->tracee->stop) {
    case STOP_SYSCALL:
        can_go = on_system_call(follower);
        break;
    case STOP_SIGNAL:
        on_signal(follower);
        break;
    case STOP_INTERRUPT:
        on_interrupt(follower);
        break;
    default:
        leave_translation(follower);
    }
    if (memcmp(&before.kernel, &follower->registers->kernel, sizeof before.kernel) != 0)
        tracee_store_registers(follower->tracee);
    return can_go && follower->result.ending;
}

static bool is_at_limit(const Follower *follower)
{
    return follower->logs.archive->instruction_count >= follower->request->instruction_limit;
}

static void check_limits(Follower *follower)
{
    if (is_at_limit(follower))
        end(follower, false, "it reached its limit; raise --max-instructions for more");
    if (follower->logs.is_damaged)
        end(follower, false, "the title wrote over the tracer's memory");
    const char *clause = follower->request->must_end(follower->request->context);
    if (clause)
        end(follower, false, "%s", clause);
}

static void run(Follower *follower)
{
    Tracee *tracee = follower->tracee;
    int64_t deadline_ns = 0;
    for (bool is_over = follower->result.ending; !is_over; is_over = on_stop(follower)) {
        tracee_resume(tracee, PTRACE_SYSCALL);
        logs_archive(&follower->logs);
        do {
            check_limits(follower);
            if (follower->result.ending && !deadline_ns) {
                deadline_ns = clock_now_ns() + PATIENCE_NS;
                tracee_interrupt(tracee);
            }
            /* One that is stuck in the kernel is in the original code already. */
            if (deadline_ns && follower->is_in_system_call && !is_asking(follower) &&
                clock_now_ns() > deadline_ns)
                return;
        } while (tracee_wait(tracee, ONE_TICK) == STOP_NONE);
        if (tracee->stop == STOP_GONE || tracee->stop == STOP_EXEC) {
            end(follower, false, "the title ended, by a signal or on another thread");
            return;
        }
    }
}

static void note_caller(G_GNUC_UNUSED const Library *library, G_GNUC_UNUSED uint64_t address,
                        uint64_t slot, void *caller_sps)
{
    g_array_append_vals(caller_sps, &(uint64_t){slot + sizeof slot}, 1);
}

static void watch_for_return(Follower *follower)
{
    CodeCache *cache = &follower->cache;
    uint64_t sp = follower->registers->sp;
    target_read(cache->target, sp, &cache->return_address, sizeof cache->return_address);
    cache->return_sp = sp + sizeof cache->return_address;
    const Region *stack = ranges_find(cache->target->regions, sp);
    if (stack)
        follower->callers = (AddressRange){cache->return_sp, stack->range.end};
    g_autoptr(SafePoints) points = safe_points_new(cache->target);
    safe_points_each_call(points, follower->registers, note_caller, follower->caller_sps);
}

FollowResult follow_thread(Tracee *tracee, const FollowRequest *request, Archive *archive)
{
    g_autoptr(GArray) caller_sps = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    Follower follower = {.request = request,
                         .tracee = tracee,
                         .registers = &tracee->registers,
                         .caller_sps = caller_sps};
    refresh_target(&follower);
    code_cache_init(&follower.cache, request->target, request->shared, request->shared_address);
    follower.cache.stop_address = request->stop_address;
    follower.cache.thread_pointer = tracee->registers.thread_pointer;
    follower.cache.second_thread_pointer = tracee->registers.second_thread_pointer;
    if (!request->stop_address)
        watch_for_return(&follower);
    logs_init(&follower.logs, &follower.cache, archive, request->instruction_limit);

    enter_translation(&follower, false);
    tracee_store_registers(tracee);
    run(&follower);

    logs_swap(&follower.logs);
    logs_archive(&follower.logs);
    /* What ended the trace may lie beyond what was kept of it. */
    if (is_at_limit(&follower) || follower.logs.is_damaged) {
        g_clear_pointer(&follower.result.ending, g_free);
        check_limits(&follower);
    }
    refresh_target(&follower);
    code_cache_clear(&follower.cache);
    return follower.result;
}

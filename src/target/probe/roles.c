/* The functions that are watched for what they do: jumps, signal stacks, sandboxes, and the title's
 * own capture control. */
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "arch/context.h"
#include "target/probe/steps.h"
#include "tickscope.h"

/* Depth cannot be told from the stack pointer later on, so calls are closed at the jump. A call
 * that went on into swapcontext as its last act has its slot just below the target. */
static void jump(uint64_t target, bool is_swap)
{
    section_end(&probe_thread.moving_frame);
    section_end(&probe_thread.settling_frame);
    ProbeThreadSlot *thread_slot = thread_slot_find();
    if (!thread_slot)
        return;
    Pause pause = pause_begin(thread_slot, probe_live.memory->form);
    probe_thread.swaps_contexts = false;
    if (is_swap)
        stacks_swap(&pause, target - WORD_BYTES);
    else
        stacks_jump(&pause, target);
    probe_thread.swaps_contexts = is_swap;
    pause_end(&pause);
}

static void note_signal_stack(const stack_t *stack)
{
    if (stack)
        probe_thread.signal_stack =
            (Stack){(uint64_t)stack->ss_sp, stack->ss_flags & SS_DISABLE ? 0 : stack->ss_size};
}

/* The thread is about to be killed for reading the TSC, as it is in seccomp's strict mode too. */
static void give_up_clock(void)
{
    ProbeThreadSlot *thread_slot = thread_has_joined() ? thread_slot_find() : NULL;
    if (thread_slot) {
        Pause pause = pause_begin(thread_slot, probe_live.memory->form);
        while (thread_slot->depth > 0)
            call_close(&pause, true);
    }
    thread_slot_give_up(PROBE_LOSS_CLOCK);
}

static void enter_sandbox(bool is_strict)
{
    system_calls_forbid();
    if (is_strict)
        give_up_clock();
}

static void watch_prctl(int option, uint64_t value)
{
    if (option == PR_SET_SECCOMP) {
        enter_sandbox(value == SECCOMP_MODE_STRICT);
    } else if (option == PR_SET_TSC && value == PR_TSC_SIGSEGV) {
        probe_live.lacks_clock = true;
        give_up_clock();
    }
}

/* libseccomp asks for strict mode with a flag, which fails, to learn that the system call exists.
 */
static void watch_syscall(int number, uint32_t first, uint32_t second)
{
    if (number == SYS_prctl)
        watch_prctl((int)first, second);
    else if (number == SYS_seccomp && first == SECCOMP_SET_MODE_FILTER)
        enter_sandbox(false);
    else if (number == SYS_seccomp && first == SECCOMP_SET_MODE_STRICT && !second)
        enter_sandbox(true);
}

static void answer(Passage *passage, uint32_t result)
{
    passage->result = result;
    passage->body = (uint64_t)probe_return;
}

static bool window_is_open(const ProbeMemory *memory)
{
    return LOAD(memory->window_start_ticks) && !LOAD(memory->window_end_ticks);
}

static uint32_t begin_window(ProbeMemory *memory, uint32_t kinds)
{
    if (window_is_open(memory))
        return TICKSCOPE_BUSY;
    if (kinds & ~memory->listened_kinds || LOAD(memory->window_end_ticks))
        return TICKSCOPE_NO_LISTENER;
    /* In two steps, so that the recorder drops no record from after the time that is stored. */
    uint64_t none = 0;
    if (!__atomic_compare_exchange_n(&memory->window_start_ticks, &none, PROBE_WINDOW_OPENING,
                                     false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        return TICKSCOPE_BUSY;
    memory->window_kinds = kinds;
    STORE(memory->window_start_ticks, clock_ticks());
    return TICKSCOPE_OK;
}

static void control_capture(ProbeRole role, Passage *passage)
{
    ProbeMemory *memory = probe_live.memory;
    uint32_t argument = passage->argument1;
    uint32_t hooked_kinds = TICKSCOPE_CAPTURE_FUNCTION_SUMMARY | TICKSCOPE_CAPTURE_CALLGRAPH |
                            TICKSCOPE_CAPTURE_FUNCTION_DETAILS |
                            TICKSCOPE_CAPTURE_INSTRUCTION_TRACE;
    if (!memory->listened_kinds)
        return;
    if (role == PROBE_ROLE_CAPTURE_STATE) {
        answer(passage, window_is_open(memory) ? memory->window_kinds : 0);
    } else if (role == PROBE_ROLE_BEGIN_CAPTURE && argument && !(argument & ~hooked_kinds)) {
        answer(passage, begin_window(memory, argument));
    } else if (role == PROBE_ROLE_END_CAPTURE && window_is_open(memory)) {
        if (argument)
            STORE(memory->window_start_ticks, 0);
        else
            STORE(memory->window_end_ticks, clock_ticks());
        answer(passage, TICKSCOPE_OK);
    }
}

void role_play(ProbeRole role, Passage *passage, uint64_t argument3)
{
    if (role == PROBE_ROLE_LONGJMP)
        jump(jump_target((const struct __jmp_buf_tag *)passage->argument1), false);
    else if (role == PROBE_ROLE_SETCONTEXT)
        jump(context_target((const ucontext_t *)passage->argument1), false);
    else if (role == PROBE_ROLE_SWAPCONTEXT)
        jump(context_target((const ucontext_t *)passage->argument2), true);
    else if (role == PROBE_ROLE_SIGALTSTACK)
        note_signal_stack((const stack_t *)passage->argument1);
    else if (role == PROBE_ROLE_PRCTL)
        watch_prctl((int)passage->argument1, passage->argument2);
    else if (role == PROBE_ROLE_SYSCALL)
        watch_syscall((int)passage->argument1, passage->argument2, argument3);
    else
        control_capture(role, passage);
}

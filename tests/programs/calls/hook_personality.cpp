// Prints what a personality routine sees of its own frame while a callee is unwound, and whether
// each way of unwinding arrives. The output is the same for any unwinder that is left undisturbed.
#include <pthread.h>
#include <signal.h>
#include <unwind.h>

#include <cstdio>
#include <cstring>

#define KEPT extern "C" __attribute__((noipa))

// Calls `callee` from a frame that has `observe` for its personality routine.
extern "C" void observed_call(void (*callee)());
extern "C" const char observed_return[];
extern "C" {
_Unwind_Word observed_sp;
}
asm(R"(
    .text
    .globl observed_call, observed_return
    .type observed_call, @function
observed_call:
    .cfi_startproc
    .cfi_personality 0x1b, observe
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    mov %rsp, observed_sp(%rip)
    call *%rdi
observed_return:
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
    .size observed_call, . - observed_call
)");

static void describe(const char *occasion, _Unwind_Context *context)
{
    int is_before = 0;
    _Unwind_Ptr pc = _Unwind_GetIPInfo(context, &is_before);
    printf("%s: cfa %+ld, call ends at %+ld\n", occasion,
           (long)(_Unwind_GetCFA(context) - observed_sp),
           (long)(pc + is_before - (_Unwind_Ptr)observed_return));
}

KEPT _Unwind_Reason_Code observe(int, _Unwind_Action actions, _Unwind_Exception_Class,
                                 _Unwind_Exception *, _Unwind_Context *context)
{
    bool is_forced = actions & _UA_FORCE_UNWIND;
    describe(actions & _UA_SEARCH_PHASE ? "search" : is_forced ? "forced" : "cleanup", context);
    return _URC_CONTINUE_UNWIND;
}

struct Guard {
    ~Guard()
    {
        puts("destroyed");
    }
};

KEPT void thrower()
{
    Guard guard;
    throw 1;
}

KEPT void leaver()
{
    Guard guard;
    pthread_exit(nullptr);
}

KEPT void tracer()
{
    auto visit = [](_Unwind_Context *context, void *) {
        if (_Unwind_GetIP(context) == (_Unwind_Ptr)observed_return)
            describe("backtrace", context);
        return _URC_NO_REASON;
    };
    _Unwind_Backtrace(visit, nullptr);
    puts("traced");
}

KEPT void catches(void (*callee)(), bool is_observed)
{
    try {
        is_observed ? observed_call(callee) : callee();
    } catch (int) {
        puts("caught");
    }
}

static volatile int steps_left;

// Sets the trap flag, so that each instruction after its return raises SIGTRAP.
KEPT void stepped()
{
    asm volatile("pushf; .cfi_adjust_cfa_offset 8; orl $0x100, (%rsp);"
                 "popf; .cfi_adjust_cfa_offset -8");
}

static void on_step(int, siginfo_t *, void *context)
{
    extern char __executable_start[], etext[];
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const char *pc = (const char *)registers[REG_RIP];
    if (pc >= __executable_start && pc < etext)
        registers[REG_EFL] &= ~0x100;
    else if (steps_left-- == 0)
        throw 1;
}

// Throws from a signal handler at each of the first instructions between a return and its caller.
static void throw_at_each_step()
{
    struct sigaction action = {};
    action.sa_sigaction = on_step;
    action.sa_flags = SA_SIGINFO | SA_NODEFER;
    sigaction(SIGTRAP, &action, nullptr);
    void (*volatile opaque)() = stepped;
    int caught = 0;
    for (int step = 0; step < 16; step++) {
        steps_left = step;
        try {
            opaque();
        } catch (int) {
            caught++;
        }
    }
    printf("%d caught\n", caught);
}

int main(int count, char **words)
{
    for (char **word = words + 1; word < words + count; word++) {
        if (!strcmp(*word, "throw")) {
            catches(thrower, true);
            catches(thrower, false);
        } else if (!strcmp(*word, "backtrace")) {
            observed_call(tracer);
        } else if (!strcmp(*word, "step")) {
            throw_at_each_step();
        } else {
            pthread_t thread;
            auto run = [](void *) -> void * {
                observed_call(leaver);
                return nullptr;
            };
            pthread_create(&thread, nullptr, run, nullptr);
            pthread_join(thread, nullptr);
        }
    }
}

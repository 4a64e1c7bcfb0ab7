/* Unwinds this process's own stack, and compares with libgcc's unwinder. */
#include "support/unit.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include "base/duration.h"
#include "symbols/unwind/unwinder.h"

#define COPY_BYTES (256 << 10)
#define TRAP_FLAG 0x100
#if __has_attribute(noipa)
#define OUT_OF_LINE __attribute__((noipa))
#else
#define OUT_OF_LINE __attribute__((noinline))
#endif

static BinarySet *binaries;
static AddressSpace *space;
static Unwinder *unwinder;
static CallStack stack;
static uint8_t stack_bytes[COPY_BYTES];
static size_t copy_limit_bytes;
static volatile long sink;

/* What the traps of one test found. cmocka cannot fail from a signal handler. */
static struct {
    bool compares; /* with libgcc, which needs rules for every frame */
    int count;
    int complete_count;
    int ran_out_count;
    int mismatch_count;
    size_t least_depth;
    size_t most_depth;
    uint64_t stack_pointer; /* at the last one */
} traps;

/* A frame's id is its address in this process. */
static int64_t identify(const Binary *binary, uint64_t address, void *context)
{
    (void)context;
    for (guint i = 0; binary && i < space->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(space->mappings, Mapping, i);
        uint64_t middle = (mapping->range.start + mapping->range.end) / 2;
        if (mapping->binary == binary) {
            uint64_t bias = middle - mapping_link_address(mapping, middle);
            return (int64_t)(address + bias);
        }
    }
    return (int64_t)address;
}

typedef struct Comparison {
    size_t depth;
    bool differs;
} Comparison;

static _Unwind_Reason_Code compare_frame(struct _Unwind_Context *context, void *data)
{
    Comparison *comparison = data;
    int is_exact = 0;
    int64_t pc = (int64_t)_Unwind_GetIPInfo(context, &is_exact);
    bool is_own_handler = comparison->depth == 0 && pc != stack.frame_ids[0];
    if (is_own_handler || !pc)
        return _URC_NO_REASON;
    /* A trampoline is named by its own address, and any other caller by its call. */
    comparison->differs |= comparison->depth == stack.depth ||
                           (uint64_t)(pc - stack.frame_ids[comparison->depth++]) > !is_exact;
    return _URC_NO_REASON;
}

static void unwind_at_trap(int signal_number, siginfo_t *info, void *data)
{
    (void)signal_number;
    (void)info;
    static const int order[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    uint64_t registers[REGISTER_COUNT];
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers[i] = ((ucontext_t *)data)->uc_mcontext.gregs[order[i]];

    /* Like perf, this copies no red zone. The kernel does the reading, out of ASan's sight. */
    struct iovec into = {stack_bytes, copy_limit_bytes};
    struct iovec from = {(void *)registers[REGISTER_STACK], copy_limit_bytes};
    ssize_t size_bytes = syscall(SYS_process_vm_readv, getpid(), &into, 1, &from, 1, 0);
    StackCopy copy = {.space = space,
                      .registers = registers,
                      .stack = {registers[REGISTER_STACK], stack_bytes, MAX(size_bytes, 0)}};
    traps.count++;
    traps.stack_pointer = registers[REGISTER_STACK];
    traps.complete_count += unwinder_walk(unwinder, &copy, &stack);
    traps.ran_out_count += stack.ran_out;
    traps.least_depth = MIN(traps.least_depth, stack.depth);
    traps.most_depth = MAX(traps.most_depth, stack.depth);
    if (traps.compares) {
        Comparison comparison = {0};
        _Unwind_Backtrace(compare_frame, &comparison);
        traps.mismatch_count += comparison.differs || comparison.depth != stack.depth;
    }
}

static void read_mappings(void)
{
    address_space_read_proc(space, getpid(), clock_now_ns());
    address_space_open_files(space, binaries, getpid(), NULL, NULL);
}

static int set_up(void **state)
{
    (void)state;
    binaries = binary_set_new();
    space = address_space_new(NULL);
    unwinder = unwinder_new(identify);
    read_mappings();
    memset(&traps, 0, sizeof traps);
    traps.compares = true;
    traps.least_depth = SIZE_MAX;
    copy_limit_bytes = COPY_BYTES;
    struct sigaction action = {.sa_sigaction = unwind_at_trap, .sa_flags = SA_SIGINFO};
    return sigaction(SIGTRAP, &action, NULL);
}

static int tear_down(void **state)
{
    (void)state;
    unwinder_free(unwinder);
    address_space_free(space);
    binary_set_free(binaries);
    return 0;
}

static OUT_OF_LINE void trap(void)
{
    __asm__ volatile("int3; nop");
}

static OUT_OF_LINE void toggle_single_stepping(void)
{
    __asm__ volatile("pushfq; .cfi_adjust_cfa_offset 8; xorq %0, (%%rsp); popfq;"
                     ".cfi_adjust_cfa_offset -8" ::"i"(TRAP_FLAG)
                     : "memory", "cc");
}

static void assert_all_whole(int least_count)
{
    assert_in_range(traps.count, least_count, INT32_MAX);
    assert_int_equal(traps.complete_count, traps.count);
    assert_int_equal(traps.mismatch_count, 0);
}

static OUT_OF_LINE void use_alloca(size_t size_bytes)
{
    volatile char *bytes = alloca(size_bytes);
    bytes[0] = 1;
    sink = bytes[0] + sink;
}

/* gcc describes a frame that is both realigned and of variable size with expressions. */
static OUT_OF_LINE void realign(size_t size_bytes)
{
    _Alignas(64) volatile char aligned[64] = {1};
    volatile uint8_t *bytes = alloca(size_bytes);
    bytes[0] = aligned[0];
    use_alloca(size_bytes);
    sink = bytes[0];
}

static void every_instruction_unwinds_as_libgcc_does(void **state)
{
    (void)state;
    struct timespec now;
    char text[32];
    toggle_single_stepping();
    realign(100 + sink);
    sink = getpgrp(); /* its first call, so through the PLT and the loader */
    snprintf(text, sizeof text, "%ld %f", sink, 1.5);
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    toggle_single_stepping();
    assert_all_whole(1000);
}

static void trap_in_handler(int signal_number)
{
    trap();
    sink = signal_number;
}

static void a_signal_handler_leads_to_the_interrupted_code(void **state)
{
    (void)state;
    trap();
    signal(SIGUSR1, trap_in_handler);
    raise(SIGUSR1);
    assert_all_whole(2);
    assert_true(traps.most_depth >= traps.least_depth + 3);
}

static void *trap_in_thread(void *data)
{
    trap();
    return data;
}

static void a_thread_has_a_root(void **state)
{
    (void)state;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, trap_in_thread, NULL), 0);
    pthread_join(thread, NULL);
    assert_all_whole(1);
}

static void trap_in_fiber(void)
{
    trap();
    sink = 1;
}

static void a_fiber_has_a_root(void **state)
{
    (void)state;
    static char fiber_stack[1 << 20];
    ucontext_t home;
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = fiber_stack, .ss_size = sizeof fiber_stack};
    fiber.uc_link = &home;
    makecontext(&fiber, trap_in_fiber, 0);
    traps.compares = false;
    swapcontext(&home, &fiber);
    assert_all_whole(1);
    assert_int_equal(stack.depth, 3); /* trap, trap_in_fiber and libc's __start_context */
}

static OUT_OF_LINE void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        trap();
    sink = depth;
}

static void the_top_is_exactly_what_a_copy_needs(void **state)
{
    (void)state;
    traps.compares = false;
    for (int round = 0; round < 3; round++) {
        recurse(2000);
        assert_int_equal(traps.complete_count, MIN(round + 1, 2));
        assert_int_equal(traps.ran_out_count, round == 2);
        copy_limit_bytes = stack.top - traps.stack_pointer - (round == 1);
    }
    assert_true(traps.most_depth > 2000);
}

static void recursion_past_the_limit_is_cut(void **state)
{
    (void)state;
    traps.compares = false;
    recurse(UNWIND_DEPTH_LIMIT);
    assert_int_equal(traps.complete_count, 0);
    assert_int_equal(traps.ran_out_count, 1);
}

typedef void Generated(void (*callee)(void));

static Generated *generate(const char *code, size_t size_bytes)
{
    void *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, size_bytes);
    assert_int_equal(mprotect(page, PAGE_BYTES, PROT_READ | PROT_EXEC), 0);
    read_mappings();
    traps.compares = false;
    return (Generated *)page;
}

static void generated_code_is_left_by_its_frame_pointer(void **state)
{
    (void)state;
    /* int3; push %rbp; int3; mov %rsp,%rbp; sub $32,%rsp; int3; call *%rdi; leave; int3; ret */
    static const char code[] = "\xcc\x55\xcc\x48\x89\xe5\x48\x83\xec\x20\xcc\xff\xd7\xc9\xcc\xc3";
    Generated *function = generate(code, sizeof code);
    trap();
    size_t plain_depth = stack.depth;
    function(trap);
    assert_all_whole(6);
    assert_int_equal(traps.least_depth, plain_depth);
    assert_int_equal(traps.most_depth, plain_depth + 1);
}

static void a_stack_that_cannot_be_followed_is_not_called_complete(void **state)
{
    (void)state;
    /* push %rbp; xor %ebp,%ebp; call *%rdi; pop %rbp; ret */
    static const char code[] = "\x55\x31\xed\xff\xd7\x5d\xc3";
    generate(code, sizeof code)(trap);
    assert_int_equal(traps.complete_count, 0);
    assert_int_equal(traps.ran_out_count, 0);
    assert_int_equal(stack.depth, 2);
}

static void garbage_ends_every_walk(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t words[256];
    uint64_t base = 0x7000000;
    for (int round = 0; round < 3000; round++) {
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
            guint index = g_rand_int(random) % space->mappings->len;
            const AddressRange *code = &g_array_index(space->mappings, Mapping, index).range;
            words[i] = g_rand_boolean(random) && i != REGISTER_STACK
                           ? code->start + g_rand_int(random) % (code->end - code->start)
                           : base + g_rand_int(random) % sizeof words;
        }
        StackCopy copy = {.space = space,
                          .registers = words,
                          .stack = {base, (const uint8_t *)words, sizeof words}};
        unwinder_walk(unwinder, &copy, &stack);
        assert_in_range(stack.depth, 1, UNWIND_DEPTH_LIMIT);
    }
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_instruction_unwinds_as_libgcc_does),
        TEST(a_signal_handler_leads_to_the_interrupted_code),
        TEST(a_thread_has_a_root),
        TEST(a_fiber_has_a_root),
        TEST(the_top_is_exactly_what_a_copy_needs),
        TEST(recursion_past_the_limit_is_cut),
        TEST(generated_code_is_left_by_its_frame_pointer),
        TEST(a_stack_that_cannot_be_followed_is_not_called_complete),
        TEST(garbage_ends_every_walk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

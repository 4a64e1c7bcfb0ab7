/* Ways in which control leaves and enters functions, which hooks must survive and follow.
 * Usage: hook_flows COUNT CASE... It prints what it counted, as JSON. */
#include <errno.h>
#include <immintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* Weak, so that no compiler inlines, clones or drops a call. */
#define FUNCTION __attribute__((weak, noinline))
#define NO_TAIL_CALL __asm__ volatile("nopl 0x100(%rax)")
#define STACK_BYTES 0x20000
#define REST_US 30000

void keeps_registers(void);
void ping(long count);
void switch_stacks(void **save, void *load);

static long count;

FUNCTION void leaf(void)
{
    NO_TAIL_CALL;
}

static char *new_stack(void)
{
    return mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void on_thread(void *(*run)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    pthread_join(thread, NULL);
}

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static sigjmp_buf landing_place;

FUNCTION void dive(int depth)
{
    if (depth == 1)
        siglongjmp(landing_place, 1);
    dive(depth - 1);
    NO_TAIL_CALL;
}

static int compare_after_leaf(const void *left, const void *right)
{
    leaf();
    return *(const int *)left - *(const int *)right;
}

/* Through libc, the next hooked call lies deeper in the stack than those that were jumped out of.
 */
FUNCTION void case_jumps(void)
{
    for (volatile long round = 0; round < count; round++) {
        if (!sigsetjmp(landing_place, 0))
            dive(5);
    }
    qsort((int[]){2, 1}, 2, sizeof(int), compare_after_leaf);
    NO_TAIL_CALL;
}

FUNCTION void jump_from_handler(int signal_number)
{
    (void)signal_number;
    dive(2);
    NO_TAIL_CALL;
}

FUNCTION void provoke(int signal_number)
{
    raise(signal_number);
    NO_TAIL_CALL;
}

FUNCTION void return_from_handler(int signal_number)
{
    (void)signal_number;
    leaf();
    NO_TAIL_CALL;
}

static char *signal_stack;

FUNCTION void *uses_signal_stack(void *unused)
{
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = STACK_BYTES}, NULL);
    for (volatile int round = 0; round < 100; round++) {
        provoke(SIGUSR2);
        if (!sigsetjmp(landing_place, 1))
            provoke(SIGUSR1);
        leaf();
    }
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    return unused;
}

/* The signal stack lies below the main thread's stack, and above the other thread's. */
FUNCTION void case_signal_stack(void)
{
    signal_stack = new_stack();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_from_handler, .sa_flags = SA_ONSTACK},
              NULL);
    sigaction(SIGUSR2,
              &(struct sigaction){.sa_handler = return_from_handler, .sa_flags = SA_ONSTACK}, NULL);
    uses_signal_stack(NULL);
    on_thread(uses_signal_stack);
    NO_TAIL_CALL;
}

static struct {
    int by_hand;
    ucontext_t contexts[2];
    void *stacks[2];
    long running_ns; /* from before each resumption until after it */
} fiber;

FUNCTION void fiber_switch(int from)
{
    if (fiber.by_hand)
        switch_stacks(&fiber.stacks[from], fiber.stacks[!from]);
    else
        swapcontext(&fiber.contexts[from], &fiber.contexts[!from]);
}

FUNCTION void fiber_job(void)
{
    leaf();
    fiber_switch(1);
    leaf();
    NO_TAIL_CALL;
}

FUNCTION void fiber_main(void)
{
    NO_TAIL_CALL;
    for (;;)
        fiber_job();
}

FUNCTION void *resume(void *unused)
{
    long start_ns = now_ns();
    fiber_switch(0);
    fiber.running_ns += now_ns() - start_ns;
    usleep(REST_US);
    return unused;
}

static void run_fiber(void)
{
    resume(NULL);
    on_thread(resume);
    resume(NULL);
}

FUNCTION void case_contexts(void)
{
    fiber.by_hand = 0;
    getcontext(&fiber.contexts[1]);
    fiber.contexts[1].uc_stack = (stack_t){.ss_sp = new_stack(), .ss_size = STACK_BYTES};
    makecontext(&fiber.contexts[1], fiber_main, 0);
    run_fiber();
    NO_TAIL_CALL;
}

FUNCTION void case_fibers(void)
{
    fiber.by_hand = 1;
    void **top = (void **)(new_stack() + STACK_BYTES) - 2;
    *top = (void *)fiber_main;
    fiber.stacks[1] = top - 6;
    run_fiber();
    NO_TAIL_CALL;
}

FUNCTION void case_tail_calls(void)
{
    ping(10 * count);
    leaf();
    NO_TAIL_CALL;
}

static volatile long tick_count;
static long busy_count;

FUNCTION void ticked(void)
{
    tick_count++;
    leaf();
    NO_TAIL_CALL;
}

FUNCTION void on_tick(int signal_number)
{
    (void)signal_number;
    ticked();
    NO_TAIL_CALL;
}

FUNCTION void busy(void)
{
    void *volatile block = malloc(24);
    free(block);
    busy_count++;
}

static void set_timer(void (*handler)(int), long period_us)
{
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, period_us}, {0, period_us}}, NULL);
}

FUNCTION void case_signals(void)
{
    set_timer(on_tick, 100);
    while (tick_count < 300)
        busy();
    set_timer(SIG_IGN, 0);
    NO_TAIL_CALL;
}

FUNCTION void jump_on_tick(int signal_number)
{
    siglongjmp(landing_place, signal_number);
}

/* Most of these jumps start inside the probe, half way into or out of a call. */
FUNCTION void case_interruptions(void)
{
    signal(SIGALRM, jump_on_tick);
    for (volatile int round = 0; round < 200; round++) {
        if (sigsetjmp(landing_place, 1))
            continue;
        ualarm(50, 0);
        for (;;)
            leaf();
    }
    ticked();
    tick_count--;
}

unsigned char registers_given[15 * 8 + 16 * 32], registers_found[sizeof registers_given];
static int wrong_count;

FUNCTION long double add_all(int number, ...)
{
    va_list list;
    va_start(list, number);
    long double sum = va_arg(list, long double);
    while (number-- > 0)
        sum += va_arg(list, double) + va_arg(list, int);
    va_end(list);
    return sum;
}

__attribute__((target("avx"))) FUNCTION __m256 twice(__m256 vector)
{
    return _mm256_add_ps(vector, vector);
}

/* On a new thread, whose first call takes the slowest path of all. */
__attribute__((target("avx"))) static void *check_registers(void *unused)
{
    for (int round = 0; round < 100; round++) {
        for (size_t index = 0; index < sizeof registers_given; index++)
            registers_given[index] = index * 7 + round;
        errno = EDOM;
        keeps_registers();
        wrong_count += memcmp(registers_given, registers_found, sizeof registers_given) != 0;
        wrong_count += add_all(9, 0.5L, 1., 1, 1., 1, 1., 1, 1., 1, 1., 1, 1., 1, 1., 1, 1., 1, 1.,
                               -17) != 0.5L;
        wrong_count += add_all(0, 1 + 0x1p-60L) != 1 + 0x1p-60L;
        wrong_count += twice(_mm256_set1_ps((float)round))[7] != 2.F * (float)round;
        wrong_count += errno != EDOM;
    }
    return unused;
}

FUNCTION void case_registers(void)
{
    on_thread(check_registers);
    NO_TAIL_CALL;
}

FUNCTION pid_t split(void)
{
    pid_t child = fork();
    leaf();
    return child;
}

FUNCTION void case_fork(void)
{
    if (split() == 0)
        _exit(7);
    int status;
    wait(&status);
    wrong_count += WEXITSTATUS(status) != 7;
}

FUNCTION void *short_thread(void *unused)
{
    leaf();
    return unused;
}

FUNCTION void case_threads(void)
{
    for (long round = 0; round < count / 10; round++)
        on_thread(short_thread);
}

#define BRANCH(name)                                                                               \
    FUNCTION void name(int depth)                                                                  \
    {                                                                                              \
        if (depth > 0) {                                                                           \
            go_left(depth - 1);                                                                    \
            go_right(depth - 1);                                                                   \
        }                                                                                          \
        NO_TAIL_CALL;                                                                              \
    }
void go_right(int depth);
BRANCH(go_left)
BRANCH(go_right)

/* Every call has a path of its own. */
FUNCTION void case_paths(void)
{
    go_left((int)count);
    NO_TAIL_CALL;
}

int main(int argc, char **argv)
{
#define CASE(name)                                                                                 \
    {                                                                                              \
#name, case_##name                                                                         \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(jumps),      CASE(signal_stack), CASE(contexts),      CASE(fibers),
                 CASE(tail_calls), CASE(signals),      CASE(interruptions), CASE(registers),
                 CASE(fork),       CASE(threads),      CASE(paths)};
    count = strtol(argv[1], NULL, 10);
    for (int word = 2; word < argc; word++) {
        for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
            if (strcmp(argv[word], cases[index].name) == 0)
                cases[index].run();
        }
    }
    printf("{\"ticks\": %ld, \"busy\": %ld, \"fiber_ns\": %ld, \"wrong\": %d}\n", tick_count,
           busy_count, fiber.running_ns, wrong_count);
    return 0;
}

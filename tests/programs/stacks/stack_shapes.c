/* Runs each shape of stack that is named on its command line. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "../spin.h"

/* Follows a call, so that it is no tail call, and no two functions are alike enough to merge. */
#define KEEP_FRAME() (spin_sink = __LINE__)

static OUT_OF_LINE void leaf(void)
{
    SPIN_FOR_MS(20);
}

static OUT_OF_LINE void middle(void)
{
    leaf();
    KEEP_FRAME();
}

static OUT_OF_LINE void in_plain(void)
{
    middle();
    KEEP_FRAME();
}

/* Built with -fno-builtin, each of these calls goes through the PLT. */
static OUT_OF_LINE void in_plt(void)
{
    REPEAT_FOR_MS(60)
    spin_sink = labs(repeat) + abs(repeat) + llabs(repeat);
}

static OUT_OF_LINE void in_vdso(void)
{
    struct timespec now;
    REPEAT_FOR_MS(20)
    clock_gettime(CLOCK_MONOTONIC, &now);
}

static void handle(int signal_number)
{
    leaf();
    spin_sink = signal_number;
}

static OUT_OF_LINE void in_signal(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    raise(SIGUSR1);
    KEEP_FRAME();
}

static OUT_OF_LINE void in_alternate_stack(void)
{
    static char alternate[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR2);
    KEEP_FRAME();
}

static OUT_OF_LINE void in_alloca(void)
{
    _Alignas(64) volatile char aligned[64] = {1};
    volatile char *bytes = alloca(200 + spin_sink % 8);
    bytes[0] = aligned[0];
    leaf();
    spin_sink = (unsigned char)bytes[0];
}

static OUT_OF_LINE void in_fiber(void)
{
    middle();
    KEEP_FRAME();
}

static void start_fiber(void)
{
    static char stack[1 << 16];
    static ucontext_t home;
    static ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, in_fiber, 0);
    swapcontext(&home, &fiber);
}

static void *in_thread(void *argument)
{
    leaf();
    KEEP_FRAME();
    return argument;
}

static void start_thread_and_join(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
}

static OUT_OF_LINE void in_big_frame(void)
{
    volatile char local[128 << 10];
    local[0] = 1;
    leaf();
    spin_sink = (unsigned char)local[0];
}

static OUT_OF_LINE void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        leaf();
    KEEP_FRAME();
}

static OUT_OF_LINE void in_recursion(void)
{
    recurse(2000);
    KEEP_FRAME();
}

/* Prints its pid, and leaves /tmp/perf-PID.map for the test to remove. */
static OUT_OF_LINE void in_generated_code(void)
{
    /* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
    static const char code[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    REPEAT_FOR_MS(100)
    ((void (*)(long))page)(200);

    /* Written last, as by a compiler that buffers its map. */
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 40 replaced\n%lx %zx Script::count down\n", (long)page, (long)page,
            sizeof code);
    fclose(map);
    printf("%d\n", getpid());
}

static OUT_OF_LINE __attribute__((noreturn)) void never_return(void)
{
    leaf();
    exit(0);
}

/* Its call is its last instruction, so the return address lies in whatever follows. */
static OUT_OF_LINE void in_noreturn(void)
{
    never_return();
}

static void await_line(void)
{
    puts("waiting");
    fflush(stdout);
    getchar();
}

static const struct {
    const char *name;
    void (*run)(void);
} shapes[] = {
    {"plain", in_plain},
    {"plt", in_plt},
    {"vdso", in_vdso},
    {"signal", in_signal},
    {"alternate_stack", in_alternate_stack},
    {"alloca", in_alloca},
    {"fiber", start_fiber},
    {"thread", start_thread_and_join},
    {"big_frame", in_big_frame},
    {"recursion", in_recursion},
    {"generated_code", in_generated_code},
    {"noreturn", in_noreturn},
    {"wait", await_line},
};

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        for (size_t shape = 0; shape < sizeof shapes / sizeof *shapes; shape++) {
            if (strcmp(argv[i], shapes[shape].name) == 0)
                shapes[shape].run();
        }
    }
    return 0;
}

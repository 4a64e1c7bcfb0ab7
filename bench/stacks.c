/* Prints, in nanoseconds, what the recorder pays to unwind and intern a stack that it has seen
 * before, and what libgcc pays to unwind it. The argument is its depth, from 5. */
#include <execinfo.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/duration.h"
#include "builder/stacks.h"

#define DEPTH_LIMIT 256
#define FRAMES_PER_TRIAL 2000000
#define OUTER_FRAME_COUNT 5 /* measure, main, two of libc's and _start */

static volatile int sink;

static __attribute__((noinline)) void measure(ProcessCode *code, int extra_depth)
{
    if (extra_depth > 0) {
        measure(code, extra_depth - 1);
        sink = extra_depth;
        return;
    }
    static const int order[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    ucontext_t context;
    getcontext(&context);
    uint64_t registers[REGISTER_COUNT];
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers[i] = context.uc_mcontext.gregs[order[i]];
    uint64_t bottom = context.uc_mcontext.gregs[REG_RSP];
    StackSnapshot snapshot = {
        .registers = registers,
        .memory = {bottom, (const uint8_t *)bottom, (uint64_t)environ - bottom}};
    if (!process_code_store_stack(code, &snapshot).complete)
        g_error("the stack did not reach its root");

    static void *addresses[DEPTH_LIMIT];
    int count = FRAMES_PER_TRIAL / backtrace(addresses, DEPTH_LIMIT);
    int64_t start_ns = clock_now_ns();
    for (int i = 0; i < count; i++)
        process_code_store_stack(code, &snapshot);
    int64_t middle_ns = clock_now_ns();
    int peer_count = count / 10;
    for (int i = 0; i < peer_count; i++)
        backtrace(addresses, DEPTH_LIMIT);
    printf("%f %f\n", (double)(middle_ns - start_ns) / count,
           (double)(clock_now_ns() - middle_ns) / peer_count);
}

int main(int argc, char **argv)
{
    g_autoptr(Writer) writer = writer_new(memfd_create("capture", 0));
    g_autoptr(Builder) builder = builder_new(writer, &(BuilderOptions){.is_live = true}, -1);
    ProcessCode *code = process_code_new(builder->stacks, 1, getpid(), NULL);
    process_code_read_proc(code, 0);
    measure(code, argc > 1 ? atoi(argv[1]) - OUTER_FRAME_COUNT : 0);
    process_code_free(code);
    return 0;
}

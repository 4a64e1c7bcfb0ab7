/* Times calls of empty functions, hooked or not, beside two readings of the TSC. Prints JSON.
 *   bursts COUNT          the median burst of each kind; between bursts a recorder can catch up
 *   flood COUNT           that many calls without a break
 *   discards COUNT        the same, with each burst but the last captured and discarded
 *   uprobes COUNT TYPE    bursts, with a kernel probe on this process's entry to and exit from one
 *                         callee; TYPE is the number of that kind of perf event */
#include <linux/perf_event.h>
#include <pix3.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#define BURST_CALLS 12800
#define REST_US 1500

/* Distinct bodies, so that none are folded, and each long enough for uftrace to patch. */
#define CALLEE(number)                                                                             \
    __attribute__((noinline)) void callee_##number(void)                                           \
    {                                                                                              \
        __asm__ volatile("mov $1" #number ", %%ecx; mov $2, %%edx" : : : "rcx", "rdx");            \
    }
#define CALL(number) callee_##number();
#define EIGHT(X, a) X(a##0) X(a##1) X(a##2) X(a##3) X(a##4) X(a##5) X(a##6) X(a##7)
#define SIXTY_FOUR(X)                                                                              \
    EIGHT(X, 0) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5) EIGHT(X, 6) EIGHT(X, 7)

SIXTY_FOUR(CALLEE)

static volatile uint64_t stamps[2];

static inline double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

__attribute__((noinline)) static void read_clock_twice(void)
{
    for (int count = 0; count < BURST_CALLS; count++) {
        stamps[0] = __rdtsc();
        stamps[1] = __rdtsc();
    }
}

__attribute__((noinline)) static void call_one(void)
{
    for (int count = 0; count < BURST_CALLS; count++)
        callee_00();
}

__attribute__((noinline)) static void call_many(void)
{
    for (int count = 0; count < BURST_CALLS / 64; count++) {
        SIXTY_FOUR(CALL)
    }
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static void time_bursts(long burst_count)
{
    void (*const kinds[])(void) = {read_clock_twice, call_one, call_many};
    double call_ns[3][burst_count];
    for (long burst = 0; burst < 3 * burst_count; burst++) {
        double start_ns = now_ns();
        kinds[burst % 3]();
        call_ns[burst % 3][burst / 3] = (now_ns() - start_ns) / BURST_CALLS;
        if (burst % 3 == 2)
            usleep(REST_US);
    }
    for (int kind = 0; kind < 3; kind++)
        qsort(call_ns[kind], burst_count, sizeof(double), compare);
    long middle = burst_count / 2;
    printf("{\"floor\": %f, \"one\": %f, \"many\": %f, \"count\": %ld}\n", call_ns[0][middle],
           call_ns[1][middle], call_ns[2][middle], 2 * burst_count * BURST_CALLS);
}

static void time_flood(long call_count, int discards)
{
    long burst_count = call_count / BURST_CALLS;
    double start_ns = now_ns();
    for (long burst = 1; burst <= burst_count; burst++) {
        if (discards)
            PIXBeginCapture(PIX_CAPTURE_CALLGRAPH, NULL);
        call_many();
        if (discards)
            PIXEndCapture(burst < burst_count);
    }
    call_count = burst_count * BURST_CALLS;
    printf("{\"count\": %ld, \"each\": %f}\n", call_count,
           (now_ns() - start_ns) / (double)call_count);
}

static int probe_callee(unsigned type, int on_return)
{
    extern const char __ehdr_start[];
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = type,
                                         .config = on_return,
                                         .uprobe_path = (uintptr_t) "/proc/self/exe",
                                         .probe_offset = (const char *)callee_00 - __ehdr_start};
    return syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) >= 0;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    unsigned type = argc > 3 ? strtoul(argv[3], NULL, 10) : 0;
    if (type && !(probe_callee(type, 0) && probe_callee(type, 1)))
        return 1;
    if (type || strcmp(argv[1], "bursts") == 0)
        time_bursts(count);
    else
        time_flood(count, strcmp(argv[1], "discards") == 0);
    return 0;
}

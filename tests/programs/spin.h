/* Uses CPU time in the calling function itself, however loaded the machine is. */
#pragma once

#include <time.h>

#define OUT_OF_LINE __attribute__((noinline))

static volatile unsigned spin_sink;

static inline __attribute__((always_inline)) double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Repeats the statement that follows. */
#define REPEAT_FOR_MS(duration_ms)                                                                 \
    for (double end_ms = cpu_ms() + (duration_ms); cpu_ms() < end_ms;)                             \
        for (int repeat = 0; repeat < 20000; repeat++)

#define SPIN_FOR_MS(duration_ms) REPEAT_FOR_MS(duration_ms) spin_sink = spin_sink * 3 + 1

/* Arithmetic that takes a given time on a core, however fast the machine is at the moment. */
#pragma once

#include <time.h>

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

__attribute__((noipa)) static void arithmetic(void)
{
    volatile unsigned value = 1;
    for (int i = 0; i < 5000; i++)
        value = value * 1664525 + 1013904223;
}

/* Within a twentieth, as a real frame's work varies. */
__attribute__((noipa)) static void burn(double milliseconds)
{
    static __thread unsigned seed = 1;
    seed = seed * 1664525 + 1013904223;
    double end =
        seconds_on(CLOCK_THREAD_CPUTIME_ID) + milliseconds * (0.95 + (seed >> 16) / 655360.0) / 1e3;
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
        arithmetic();
}

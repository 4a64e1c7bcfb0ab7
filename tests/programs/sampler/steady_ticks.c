/* A server that ticks 125 times a second, and runs four functions for a millisecond each. */
#include <time.h>

#define TICK_COUNT 1000
#define TICK_NS 8000000
#define WORK_NS 1000000

static inline __attribute__((always_inline)) long now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

#define WORK(name)                                                                                 \
    __attribute__((noipa)) static void name(void)                                                  \
    {                                                                                              \
        for (long end = now_ns(CLOCK_THREAD_CPUTIME_ID) + WORK_NS;                                 \
             now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)                                               \
            for (volatile int i = 0; i < 3000; i++)                                                \
                continue;                                                                          \
    }

WORK(work_first)
WORK(work_second)
WORK(work_third)
WORK(work_fourth)

int main(void)
{
    long due_ns = now_ns(CLOCK_MONOTONIC);
    for (int tick = 0; tick < TICK_COUNT; tick++) {
        work_first();
        work_second();
        work_third();
        work_fourth();
        due_ns += TICK_NS;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){due_ns / 1000000000, due_ns % 1000000000}, NULL);
    }
}

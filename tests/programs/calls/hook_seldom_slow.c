/* Calls `lookup`, which takes nanoseconds, but is slow once in so many calls as the argument says.
 * `warm_up` first has the hooks take most of the time. It prints how many calls were slow, and
 * their nanoseconds in all. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FUNCTION __attribute__((noipa)) static void
#define NO_TAIL_CALL() __asm__ volatile("nopl 0x100(%rax)")
#define WARMING_CALLS 20000000
#define SLOW_CALLS 2000
#define SLOW_STEPS 200000

static long slow_ns;

static inline __attribute__((always_inline)) long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

FUNCTION tiny(void)
{
    NO_TAIL_CALL();
}

FUNCTION warm_up(void)
{
    for (long i = 0; i < WARMING_CALLS; i++)
        tiny();
    NO_TAIL_CALL();
}

FUNCTION lookup(int is_slow)
{
    if (is_slow) {
        long start_ns = now_ns();
        for (unsigned long i = 0, value = 1; i < SLOW_STEPS; i++) {
            value = value * 6364136223846793005 + 1;
            __asm__ volatile("" : "+r"(value));
        }
        slow_ns += now_ns() - start_ns;
    }
    NO_TAIL_CALL();
}

FUNCTION play(long period)
{
    for (long i = 1; i <= SLOW_CALLS * period; i++)
        lookup(i % period == 0);
    NO_TAIL_CALL();
}

int main(int count, char **arguments)
{
    warm_up();
    play(count > 1 ? atol(arguments[1]) : 1);
    printf("%d %ld\n", SLOW_CALLS, slow_ns);
}

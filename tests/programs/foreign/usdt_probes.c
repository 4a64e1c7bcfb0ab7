/* Hits USDT probes with operands of each form. With an argument, it first waits for a line of
 * input. It prints the semaphore, and the clock just before and just after each probe of a pair. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/sdt.h>
#include <time.h>
#include <unistd.h>

#include <pix3.h>

#define SEMAPHORE(name)                                                                            \
    volatile unsigned short game_##name##_semaphore __attribute__((section(".probes")))
SEMAPHORE(numbers);
SEMAPHORE(memory);
SEMAPHORE(texts);
SEMAPHORE(load);
SEMAPHORE(loaded);
SEMAPHORE(mix);
SEMAPHORE(mixed);

int scores[4] = {1, -2, 3, -4};
static const char untouched[1 << 20] = {[1 << 19] = 'f', 'a', 'r'};

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

#define TIMED(name, value)                                                                         \
    do {                                                                                           \
        long before_ns = now_ns();                                                                 \
        DTRACE_PROBE1(game, name, value);                                                          \
        printf(#name " %ld %ld\n", before_ns, now_ns());                                           \
        usleep(1000);                                                                              \
    } while (0)

__attribute__((noinline)) static void think(void)
{
    PIXScopedEvent(0, "Think");
    usleep(1000);
}

int main(int argc, __attribute__((unused)) char **argv)
{
    if (argc > 1)
        getchar();
    printf("semaphore %d %d\n", game_numbers_semaphore, game_mixed_semaphore);
    volatile int8_t small = -3;
    volatile uint64_t large = UINT64_MAX;
    volatile long index = 3;
    char name[16];
    strcpy(name, "<b>%s");
    DTRACE_PROBE4(game, numbers, small, large, -7, 255);
    DTRACE_PROBE2(game, memory, scores[1], scores[index]);
    DTRACE_PROBE4(game, texts, &name[0], &untouched[1 << 19], (char *)0, (char *)8);

    TIMED(loaded, 0);
    TIMED(load, 1);
    think();
    usleep(1000);
    TIMED(loaded, 10);

    TIMED(load, 2);
    TIMED(mix, 3);
    TIMED(loaded, 20);
    TIMED(mixed, 30);
    TIMED(load, 4);
    return 0;
}

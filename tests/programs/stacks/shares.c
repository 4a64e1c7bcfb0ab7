/* Spends a tenth, three tenths and six tenths of its time in three functions, then some in the
 * kernel. Prints its CPU time in nanoseconds. */
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink;

static long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

#define SPINNER(name, factor, rounds)                                                              \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        unsigned long value = sink;                                                                \
        for (long i = 0; i < (rounds); i++)                                                        \
            value = (value ^ value >> 7) * (factor);                                               \
        sink = value;                                                                              \
    }

SPINNER(light, 0x9e3779b97f4a7c15, 100000)
SPINNER(middling, 0x9e3779b97f4a7c17, 300000)
SPINNER(heavy, 0x9e3779b97f4a7c19, 600000)

__attribute__((noinline)) static int read_zeros(void)
{
    static char zeros[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    while (cpu_ns() < 700000000) {
        if (read(fd, zeros, sizeof zeros) < 0)
            return 1;
    }
    return 0;
}

int main(void)
{
    while (cpu_ns() < 600000000) {
        light();
        middling();
        heavy();
    }
    int status = read_zeros();
    printf("%ld\n", cpu_ns());
    return status;
}

/* Spins on the clock, some frames deep. Prints the microseconds of the median gap that
 * comes a millisecond after another, which is how long a sample at 1 kHz holds a thread. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define DEPTH 20
#define PERIOD_US 1000
#define JITTER_US 5
#define LEAST_GAP_US 0.5
#define GAP_LIMIT 100000

/* How many programs take turns on the core. The first gap of a turn comes after no other. */
#ifndef SHARERS
#define SHARERS 1
#endif
#define OWN_US 2e5
#define SPIN_US (SHARERS == 1 ? OWN_US : OWN_US * SHARERS * 2)

static double starts_us[GAP_LIMIT];
static double gaps_us[GAP_LIMIT];

static double clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* Under Wine, a reading of the clock leaves the program's own code, and one of the TSC does not. */
static double now_us(void)
{
#ifdef READS_COUNTER
    static double us_per_tick;
    if (!us_per_tick) {
        double start_us = clock_us();
        unsigned long long start_ticks = __builtin_ia32_rdtsc();
        while (clock_us() < start_us + SPIN_US / 10)
            continue;
        us_per_tick = (clock_us() - start_us) / (double)(__builtin_ia32_rdtsc() - start_ticks);
    }
    return (double)__builtin_ia32_rdtsc() * us_per_tick;
#else
    return clock_us();
#endif
}

__attribute__((noinline)) static int find_gaps(int depth)
{
    volatile char locals[200] = {0};
    if (depth)
        return find_gaps(depth - 1) + locals[0];
    int count = 0;
    double before_us = now_us();
    for (double end_us = before_us + SPIN_US; before_us < end_us && count < GAP_LIMIT;) {
        double after_us = now_us();
        if (after_us - before_us > LEAST_GAP_US) {
            starts_us[count] = before_us;
            gaps_us[count++] = after_us - before_us;
        }
        before_us = after_us;
    }
    return count;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    int count = find_gaps(DEPTH);
    int kept = 0;
    for (int i = 0, earlier = 0; i < count; i++) {
        while (starts_us[i] - starts_us[earlier] > PERIOD_US + JITTER_US)
            earlier++;
        if (fabs(starts_us[i] - starts_us[earlier] - PERIOD_US) <= JITTER_US)
            gaps_us[kept++] = gaps_us[i];
    }
    qsort(gaps_us, kept, sizeof *gaps_us, compare);
    /* Far fewer than there were samples are the machine's own gaps, which met by chance. */
    if (kept < OWN_US / PERIOD_US / 2)
        puts("inf");
    else
        printf("%.2f\n", gaps_us[kept / 2]);
    return 0;
}

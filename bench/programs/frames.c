/* A title that never waits: frames of a few milliseconds of arithmetic, with 100 events and a
 * counter in each. For each number on stdin, it runs that many and prints the median in ns. */
#include <pix3.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define EVENTS_PER_FRAME 100
#define STEPS_PER_EVENT 30000
#define FRAME_LIMIT 4096

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static __attribute__((noinline)) unsigned long work(unsigned long state)
{
    for (int step = 0; step < STEPS_PER_EVENT; step++)
        state = state * 6364136223846793005UL + (state >> 33);
    return state;
}

static int compare(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

int main(void)
{
    static double times_ns[FRAME_LIMIT];
    unsigned long state = 1;
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        long count = strtol(line, NULL, 10) % FRAME_LIMIT;
        for (int frame = 0; frame < count; frame++) {
            double start_ns = now_ns();
            PIXBeginEvent(0, "Frame %d", frame);
            for (int event = 0; event < EVENTS_PER_FRAME; event++) {
                PIXBeginEvent(0, "Job %d", event);
                state = work(state);
                PIXEndEvent();
            }
            PIXReportCounter(L"State", (float)(state % 100));
            PIXEndEvent();
            times_ns[frame] = now_ns() - start_ns;
        }
        qsort(times_ns, count, sizeof *times_ns, compare);
        printf("%.0f\n", times_ns[count / 2]);
        fflush(stdout);
    }
}

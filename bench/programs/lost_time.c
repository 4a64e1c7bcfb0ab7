/* Spins on the clock, some frames deep. Prints the percentage of the time that went in gaps. A gap
 * as long as another thread's turn on the core is left out. */
#include <stdio.h>
#include <time.h>

#define DEPTH 20
#define SPIN_US 2e5
#define LEAST_GAP_US 0.5
#define TURN_US 500

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

__attribute__((noinline)) static double lost_us(int depth)
{
    volatile char locals[200] = {0};
    if (depth)
        return lost_us(depth - 1) + locals[0];
    double lost = 0;
    for (double spent = 0, before = now_us(); spent < SPIN_US;) {
        double gap = now_us() - before;
        before += gap;
        spent += gap < TURN_US ? gap : 0;
        lost += gap > LEAST_GAP_US && gap < TURN_US ? gap : 0;
    }
    return lost;
}

int main(void)
{
    printf("%.2f\n", 100 * lost_us(DEPTH) / SPIN_US);
    return 0;
}

/* Frames of a fixed amount of arithmetic. The argument is the percentage of its usual work that
 * physics does. */
#include <pix3.h>
#include <stdlib.h>

static void work(const char *name, long steps)
{
    static volatile unsigned long sink;
    PIXBeginEvent(0, name);
    unsigned long state = sink;
    for (long step = 0; step < steps; step++)
        state = state * state + 1;
    sink = state;
    PIXEndEvent();
}

int main(int argc, char **argv)
{
    for (int frame = 0; argc == 2 && frame < 200; frame++) {
        PIXBeginEvent(0, "Frame %d", frame);
        work("Physics", 4000 * atol(argv[1]));
        work("Draw", 200000);
        PIXEndEvent();
    }
}

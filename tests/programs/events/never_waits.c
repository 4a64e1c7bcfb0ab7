/* Reports a frame for each 2 ms of its CPU time, and never waits. */
#include <pix3.h>
#include <time.h>

int main(void)
{
    for (int frame = 0;; frame++) {
        PIXBeginEvent(0, "Frame %d", frame);
        for (clock_t end = clock() + CLOCKS_PER_SEC / 500; clock() < end;)
            continue;
        PIXEndEvent();
    }
}

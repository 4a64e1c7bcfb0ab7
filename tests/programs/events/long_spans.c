/* Sleeps and then works in steps, all inside one event and one call. It prints a line before it
 * leaves them, and waits for the end of stdin. */
#include <pix3.h>
#include <stdio.h>
#include <unistd.h>

#include "../spin.h"

OUT_OF_LINE void step(void)
{
    PIXBeginEvent(0, "Step");
    SPIN_FOR_MS(4);
    usleep(2000);
    PIXEndEvent();
}

OUT_OF_LINE void *work(void *unused)
{
    PIXBeginEvent(0, "Session");
    PIXBeginEvent(0, "Load");
    usleep(250000);
    PIXEndEvent();
    for (int i = 0; i < 50; i++)
        step();
    puts("done");
    fflush(stdout);
    getchar();
    PIXEndEvent();
    return unused;
}

int main(void)
{
    return work(NULL) != NULL;
}

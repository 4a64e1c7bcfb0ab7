/* Reports a frame every few milliseconds, until stdin closes. Each byte there makes the next frame
 * a hitch, which spins in planted_hitch, and is answered with that frame's number. The first also
 * starts a thread. */
#include <pix3.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "../spin.h"

static void *come_late(void *unused)
{
    pthread_setname_np(pthread_self(), "latecomer");
    PIXBeginEvent(0, "Never ends");
    pause();
    return unused;
}

static OUT_OF_LINE void planted_hitch(void)
{
    PIXBeginEvent(0, "Planted </script> hitch");
    SPIN_FOR_MS(200);
    PIXEndEvent();
}

int main(void)
{
    for (int frame = 0, hitch_count = 0;; frame++) {
        PIXBeginEvent(0, "Frame %d", frame);
        for (int step = 0; step < 20; step++) {
            PIXBeginEvent(0, "Step %d", step);
            PIXEndEvent();
        }
        if (poll(&(struct pollfd){0, POLLIN, 0}, 1, 8) > 0) {
            if (getchar() == EOF)
                return 0;
            if (hitch_count++ == 0)
                pthread_create(&(pthread_t){0}, NULL, come_late, NULL);
            planted_hitch();
            printf("%d\n", frame);
            fflush(stdout);
        }
        PIXEndEvent();
    }
}

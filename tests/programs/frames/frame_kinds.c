/* Runs 60 frames of one kind, of which the one numbered 30 is slow. The kind is the argument. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <tickscope.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noipa))

KEPT void never_called(void)
{
    usleep(1);
}

KEPT void step_world(int frame)
{
    usleep(frame == 30 ? 300000 : 500);
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    for (int frame = 1; frame <= 61; frame++) {
        if (strcmp(kind, "marks") == 0) {
            tickscope_frame(NULL);
            tickscope_frame("100% physics");
        } else if (strcmp(kind, "names") == 0 && frame <= 60) {
            char name[32];
            snprintf(name, sizeof name, "Frame %d", frame);
            tickscope_begin(0, name);
            step_world(frame);
            tickscope_end();
            continue;
        } else if (strstr(kind, "loop")) {
            int usual_ms = strcmp(kind, "slow loop") == 0 ? 30 : 2;
            volatile int idle_ms =
                frame == 10 ? 400 : usual_ms; /* so that the call is not copied */
            poll(NULL, 0, idle_ms);
        }
        step_world(frame);
    }
    return 0;
}

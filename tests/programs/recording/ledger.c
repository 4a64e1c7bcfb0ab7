/* Runs frames of a known shape, and prints its own account of them: for each, the clock just
 * before and just after its begin, and likewise for its end. In one frame it waits for a thread.
 * With an argument, each frame has that many more tiny events. */
#include <pix3.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define FRAME_COUNT 30
#define SLOW_FRAME 17

static int request[2], reply[2];
static volatile long sink;

static long now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

#define SPINNER(name, length_ns)                                                                   \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        for (long end = now_ns(CLOCK_THREAD_CPUTIME_ID) + (length_ns);                             \
             now_ns(CLOCK_THREAD_CPUTIME_ID) < end;) {                                             \
            for (int i = 0; i < 20000; i++)                                                        \
                sink++;                                                                            \
        }                                                                                          \
    }

SPINNER(simulate, 2000000)
SPINNER(draw, 3000000)

__attribute__((noinline)) static void *load_level(void *unused)
{
    char byte;
    prctl(PR_SET_NAME, "Loader");
    if (read(request[0], &byte, 1) != 1)
        abort();
    PIXBeginEvent(PIX_COLOR_DEFAULT, "Load");
    usleep(200000);
    PIXEndEvent();
    if (write(reply[1], &byte, 1) != 1)
        abort();
    return unused;
}

__attribute__((noinline)) static void await_level(void)
{
    char byte = 0;
    if (write(request[1], &byte, 1) != 1 || read(reply[0], &byte, 1) != 1)
        abort();
}

static void run_frame(int frame, int tiny_count)
{
    PIXBeginEvent(PIX_COLOR_DEFAULT, "Update");
    for (int step = 0; step <= frame % 3; step++) {
        PIXBeginEvent(PIX_COLOR_DEFAULT, "Step %d of %s", step, "physics");
        simulate();
        PIXEndEvent();
    }
    for (int i = 0; i < tiny_count; i++) {
        PIXBeginEvent(PIX_COLOR_DEFAULT, "Tiny %d.%d", frame, i);
        PIXEndEvent();
    }
    PIXEndEvent();
    if (frame == SLOW_FRAME)
        await_level();
    if (frame % 10 == 0)
        PIXSetMarker(PIX_COLOR_DEFAULT, "Checkpoint %d", frame / 10);
    PIXReportCounter(L"Squares", (float)(frame * frame));
    draw();
}

int main(int argc, char **argv)
{
    pthread_t loader;
    prctl(PR_SET_NAME, "Main");
    if (pipe(request) || pipe(reply) || pthread_create(&loader, NULL, load_level, NULL))
        return 1;
    for (int frame = 0; frame < FRAME_COUNT; frame++) {
        long before_ns = now_ns(CLOCK_MONOTONIC);
        PIXBeginEvent(PIX_COLOR_DEFAULT, "Frame %d", frame);
        long begun_ns = now_ns(CLOCK_MONOTONIC);
        run_frame(frame, argc > 1 ? atoi(argv[1]) : 0);
        long ending_ns = now_ns(CLOCK_MONOTONIC);
        PIXEndEvent();
        printf("%ld %ld %ld %ld\n", before_ns, begun_ns, ending_ns, now_ns(CLOCK_MONOTONIC));
    }
    return pthread_join(loader, NULL);
}

/* Frames of 2 ms of work and 3 ms of sleep. Frame 20 computes for long, and frame 40 waits for a
 * worker. Prints the main thread's own count of its running time, in ns. */
#include <alloca.h>
#include <pix3.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone))

static int requests[2], answers[2];
static volatile long sink;

static long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(long ms)
{
    for (long end_ns = cpu_ns() + ms * 1000000; cpu_ns() < end_ns;) {
        for (int i = 0; i < 30000; i++)
            sink += i;
    }
}

KEEP static void update(void)
{
    spin(2);
}

KEEP static void rebuild_paths(void)
{
    spin(120);
}

/* Leaves return addresses on the stack, where the next call's buffer will lie. */
KEEP static void litter(int depth)
{
    if (depth)
        litter(depth - 1);
    sink++;
}

KEEP static void await_texture(size_t size_bytes)
{
    char *buffer = alloca(size_bytes);
    sink += write(requests[1], "", 1);
    sink += read(answers[0], buffer, 1);
}

KEEP static void await_request(void)
{
    char buffer[9000];
    sink += read(requests[0], buffer, 1);
}

KEEP static void *load_textures(void *unused)
{
    litter(600);
    await_request();
    usleep(150000);
    sink += write(answers[1], "", 1);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t worker;
    if (pipe(requests) || pipe(answers) || pthread_create(&worker, NULL, load_textures, NULL))
        return 1;
    if (argc > 1 && !strcmp(argv[1], "wait"))
        getchar();
    for (int frame = 0; frame < 60; frame++) {
        PIXBeginEvent(0, "Frame %d", frame);
        update();
        if (frame == 20)
            rebuild_paths();
        if (frame == 40) {
            litter(50);
            await_texture(500 + argc);
        }
        usleep(3000);
        PIXEndEvent();
    }
    pthread_join(worker, NULL);
    printf("%ld\n", cpu_ns());
}

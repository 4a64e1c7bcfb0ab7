/* Titles of several shapes, whose functions can be made faster. It prints its mean frame in ns.
 *
 *     scalable SHAPE FRAMES [FUNCTION=PERCENT_SAVED | unlocked]
 *
 * The last form leaves the lock out. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <tickscope.h>
#include <unistd.h>

#include "burn.h"

#ifdef USE_COZ
#include <coz.h>
#else
#define COZ_PROGRESS
#endif

#define QUEUE_LENGTH 4
#define POOL_JOBS 12
#define REFRESH_SECONDS (1.0 / 120)

static const char *faster = "";
static double left = 1;
static pthread_mutex_t g_world = PTHREAD_MUTEX_INITIALIZER;
static sem_t started, finished;
static int sockets[2];

#define WORK(name)                                                                                 \
    __attribute__((noipa)) static void name(double milliseconds)                                   \
    {                                                                                              \
        burn(milliseconds *(strcmp(faster, #name) == 0 ? left : 1));                               \
    }
WORK(simulate)
WORK(draw)
WORK(stream)
WORK(update_world)

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR) {
    }
}

static void start(void *(*run)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    pthread_setname_np(thread, "Worker");
}

static void serial_frame(void)
{
    simulate(4);
    draw(2);
}

static double job_ms;

static void *serve_jobs(void *unused)
{
    for (;;) {
        take(&started);
        stream(job_ms);
        sem_post(&finished);
    }
    return unused;
}

static void fork_join_frame(void)
{
    sem_post(&started);
    simulate(5);
    take(&finished);
    draw(2);
}

static void start_long_jobs(void)
{
    job_ms = 7;
    start(serve_jobs);
}

/* The worker has always finished first, so the join never blocks. */
static void start_short_jobs(void)
{
    job_ms = 3.5;
    start(serve_jobs);
}

static void start_pipeline(void)
{
    for (int i = 0; i < QUEUE_LENGTH; i++)
        sem_post(&started);
    job_ms = 4;
    start(serve_jobs);
}

static void pipeline_frame(void)
{
    take(&finished);
    sem_post(&started);
    simulate(4);
    draw(2);
}

static atomic_int next_job;

static void take_jobs(void)
{
    while (next_job++ < POOL_JOBS)
        simulate(0.7);
}

static void *serve_pool(void *unused)
{
    for (;;) {
        take(&started);
        take_jobs();
        sem_post(&finished);
    }
    return unused;
}

static void start_pool(void)
{
    start(serve_pool);
    start(serve_pool);
}

static void pool_frame(void)
{
    next_job = 0;
    sem_post(&started);
    sem_post(&started);
    take_jobs();
    take(&finished);
    take(&finished);
    draw(2);
}

static void contend(void)
{
    int locks = strcmp(faster, "unlocked") != 0;
    for (int i = 0; i < 3; i++) {
        simulate(0.5);
        if (locks)
            pthread_mutex_lock(&g_world);
        update_world(1.2);
        if (locks)
            pthread_mutex_unlock(&g_world);
    }
}

static void *serve_contender(void *unused)
{
    for (;;) {
        take(&started);
        contend();
        sem_post(&finished);
    }
    return unused;
}

static void start_contender(void)
{
    start(serve_contender);
}

static void lock_frame(void)
{
    sem_post(&started);
    contend();
    take(&finished);
}

static void await_refresh(void)
{
    double next =
        (double)(long)(seconds_on(CLOCK_MONOTONIC) / REFRESH_SECONDS + 1) * REFRESH_SECONDS;
    struct timespec deadline = {(time_t)next, (long)((next - (double)(time_t)next) * 1e9)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
}

static void display_frame(void)
{
    simulate(4);
    draw(1);
    await_refresh();
}

/* Two frames in three miss a refresh. */
static void missing_frame(void)
{
    static int count;
    simulate(count++ % 3 ? 10 : 5);
    draw(1);
    await_refresh();
}

static void sleepy_frame(void)
{
    simulate(4);
    usleep(2000);
}

static void start_server(void)
{
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    if (fork() != 0)
        return;
    close(sockets[0]);
    for (char byte;
         read(sockets[1], &byte, 1) == 1 && (stream(5), write(sockets[1], &byte, 1) == 1);) {
    }
    _exit(0);
}

static void client_frame(void)
{
    char byte = 0;
    draw(1);
    if (write(sockets[0], &byte, 1) != 1 || (simulate(1), read(sockets[0], &byte, 1) != 1))
        exit(1);
}

static void *serve_nobody(void *unused)
{
    for (;;) {
        stream(9);
        usleep(1000);
    }
    return unused;
}

static void start_background(void)
{
    start(serve_nobody);
}

static const struct Shape {
    const char *name;
    void (*frame)(void);
    void (*start)(void);
} shapes[] = {{"serial", serial_frame, NULL},
              {"fork-join", fork_join_frame, start_long_jobs},
              {"hidden-join", fork_join_frame, start_short_jobs},
              {"pool", pool_frame, start_pool},
              {"pipeline", pipeline_frame, start_pipeline},
              {"lock", lock_frame, start_contender},
              {"display", display_frame, NULL},
              {"missed-display", missing_frame, NULL},
              {"sleep", sleepy_frame, NULL},
              {"processes", client_frame, start_server},
              {"off-path", serial_frame, start_background}};

int main(int argc, char **argv)
{
    const struct Shape *shape = shapes, *end = shapes + sizeof shapes / sizeof *shapes;
    while (argc > 2 && shape < end && strcmp(shape->name, argv[1]) != 0)
        shape++;
    if (argc < 3 || shape == end)
        return 2;
    int frame_count = (int)strtol(argv[2], NULL, 10);
    char *percent = argc > 3 ? argv[3] : NULL;
    faster = percent ? strsep(&percent, "=") : "";
    left = percent ? 1 - strtod(percent, NULL) / 100 : 1;
    sem_init(&started, 0, 0);
    sem_init(&finished, 0, 0);
    if (shape->start)
        shape->start();
    double first = seconds_on(CLOCK_MONOTONIC);
    for (int i = 0; i < frame_count; i++) {
        tickscope_begin(0, "Frame");
        shape->frame();
        tickscope_end();
        COZ_PROGRESS;
    }
    printf("%.0f\n", (seconds_on(CLOCK_MONOTONIC) - first) * 1e9 / frame_count);
    return 0;
}

/* A level of 40 frames beside a worker. Its time goes into sleeping in wait_for_disk, once for
 * long, so that the hot path is the same on a busy machine. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define FRAME_COUNT 40
#define SLOW_FRAME 25

static volatile int sink;
static atomic_int job_count;

static inline __attribute__((always_inline)) void mix(int value)
{
    sink = sink * 31 + value;
}

static KEPT void tiny(int value)
{
    mix(value);
}

static KEPT void wait_for_disk(int frame)
{
    usleep(frame == SLOW_FRAME ? 400000 : 500);
    mix(frame);
}

static KEPT void load_chunk(int frame)
{
    wait_for_disk(frame);
    mix(frame);
}

static KEPT void draw(int frame)
{
    for (int i = 0; i < 500; i++)
        tiny(frame);
}

static KEPT void run_frame(int frame)
{
    load_chunk(frame);
    draw(frame);
    mix(frame);
}

static KEPT void run_job(void)
{
    usleep(20000);
    job_count++;
}

static KEPT void *work(void *unused)
{
    while (job_count >= 0)
        run_job();
    return unused;
}

static KEPT void play_level(void)
{
    for (int frame = 0; frame < FRAME_COUNT; frame++)
        run_frame(frame);
    for (int seen = job_count; job_count < seen + 2;)
        usleep(1000);
}

int main(void)
{
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    play_level();
    return 0;
}

/* Two threads that each compute in a function of their own. The worker also sleeps ten times. */
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define COMPUTE_FOR(milliseconds)                                                                  \
    for (double end = cpu_time_ms() + (milliseconds); cpu_time_ms() < end;)                        \
        for (volatile int round = 0; round < 50000; round++)

static double cpu_time_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static __attribute__((noinline)) void simulate(void)
{
    COMPUTE_FOR(80)
    {
    }
}

static __attribute__((noinline)) void decode(void)
{
    COMPUTE_FOR(4)
    {
    }
}

static void *run_worker(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    for (int round = 0; round < 10; round++) {
        decode();
        usleep(6000);
    }
    return unused;
}

int main(void)
{
    pthread_t worker;
    pthread_create(&worker, NULL, run_worker, NULL);
    simulate();
    pthread_join(worker, NULL);
}

/* Threads that live for about one look, in turn. Each prints its tid and running time, in ns. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static long clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *work(void *unused)
{
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < 1000000)
        continue;
    printf("%d %ld\n", gettid(), clock_ns(CLOCK_THREAD_CPUTIME_ID));
    return unused;
}

int main(void)
{
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
        usleep(1000);
    }
}

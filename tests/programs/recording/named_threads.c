/* Threads with awkward names, one that is deadlocked, and one that changes its name, priority and
 * affinity once a line arrives. Prints "ready", and exits at the end of its input. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t started;

__attribute__((noinline)) static void take_lock_that_is_never_released(void)
{
    pthread_mutex_lock(&held);
    puts("not reached");
}

static void *get_stuck(void *name)
{
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&started);
    take_lock_that_is_never_released();
    return NULL;
}

static void *change(void *unused)
{
    pthread_setname_np(pthread_self(), "before");
    pthread_barrier_wait(&started);
    getchar();
    int cpu = sched_getcpu();
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(cpu, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
    setpriority(PRIO_PROCESS, gettid(), 19);
    pthread_setname_np(pthread_self(), "after");
    printf("%d\n", cpu);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&held);
    pthread_barrier_init(&started, NULL, 4);
    pthread_create(&thread, NULL, get_stuck, "a) S 1 (b");
    pthread_create(&thread, NULL, get_stuck, "two  spaces ");
    pthread_create(&thread, NULL, change, NULL);
    pthread_setname_np(pthread_self(), "Main");
    pthread_barrier_wait(&started);
    puts("ready");
    fflush(stdout);
    return pthread_join(thread, NULL);
}

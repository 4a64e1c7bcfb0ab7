/* Works in a thread named "Worker", prints that thread's tid, and after a line on stdin dies there
 * as argv[1] says: fault, abort, overflow or handled. With "survives" it catches its fault and
 * exits with 139, as a shell reports a SIGSEGV. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define WORK_NS 50000000

static const char *manner;
static int *volatile nowhere;
static volatile long sink;

__attribute__((noipa)) static void work(void)
{
    for (struct timespec used = {0}; used.tv_sec == 0 && used.tv_nsec < WORK_NS;) {
        for (int i = 0; i < 1000000; i++)
            sink++;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
}

__attribute__((noipa)) static void recurse(long depth) // NOLINT(misc-no-recursion): on purpose
{
    if (depth >= 0)
        recurse(depth + 1);
    sink++;
}

__attribute__((noipa)) static void load_level(void)
{
    if (strcmp(manner, "abort") == 0)
        abort();
    if (strcmp(manner, "overflow") == 0)
        recurse(0);
    *nowhere = 1; /* the fault */
}

static void on_fault(int number)
{
    if (strcmp(manner, "survives") == 0)
        _exit(128 + number);
    signal(number, SIG_DFL);
    raise(number);
}

static void *run_worker(void *unused)
{
    pthread_setname_np(pthread_self(), "Worker");
    printf("%d\n", gettid());
    fflush(stdout);
    getchar();
    work();
    load_level();
    return unused;
}

int main(int argc, char **argv)
{
    manner = argc > 1 ? argv[1] : "fault";
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (strcmp(manner, "handled") == 0 || strcmp(manner, "survives") == 0)
        signal(SIGSEGV, on_fault);
    pthread_t worker;
    pthread_create(&worker, NULL, run_worker, NULL);
    pthread_join(worker, NULL);
    return 0;
}

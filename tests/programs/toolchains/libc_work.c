/* Spends its time inside libc: on the main thread, on another, and in a signal's handler. It prints
 * the processor time that each function took, by the thread's own clock. That includes time in the
 * kernel, so with OUTSIDE_KERNEL it avoids system calls. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define VALUE_COUNT 60000
#define OUT_OF_LINE __attribute__((noipa))

static volatile long sink;

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static OUT_OF_LINE void sort_values(void)
{
    static int values[VALUE_COUNT];
    for (unsigned i = 0; i < VALUE_COUNT; i++)
        values[i] = (int)(i * 2654435761U >> 8);
    qsort(values, VALUE_COUNT, sizeof *values, compare);
    sink++;
}

static OUT_OF_LINE void print_and_scan(void)
{
    for (int i = 0; i < 50000; i++) {
        char text[64];
        snprintf(text, sizeof text, "%g %d", i / 7., i);
        sink += (long)strtod(text, NULL);
    }
}

static OUT_OF_LINE void read_clocks(void)
{
#ifdef OUTSIDE_KERNEL
    for (int i = 0; i < 1000000; i++)
        clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
#else
    for (int i = 0; i < 100000; i++) {
        struct timespec now;
        clock_gettime(i % 2 ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID, &now);
        void *volatile block = malloc(i % 4096);
        free(block);
    }
#endif
}

static OUT_OF_LINE void run(const char *name, void (*function)(void))
{
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    function();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    printf("%s %lld\n", name,
           (end.tv_sec - start.tv_sec) * 1000000000LL + (end.tv_nsec - start.tv_nsec));
}

static void *worker(void *unused)
{
    run("print_and_scan", print_and_scan);
    return unused;
}

static void handler(int number)
{
    run("read_clocks", read_clocks);
    sink += number;
}

int main(void)
{
    pthread_t thread;
    run("sort_values", sort_values);
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    raise(SIGUSR1);
    return 0;
}

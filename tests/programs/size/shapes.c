/* shapes KIND COUNT: a title whose capture is large in one way. After ten short frames, it makes
 * COUNT events, names, threads or counters, recurses to that depth, or takes that many paths. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tickscope.h>
#include <unistd.h>

#define OPAQUE __attribute__((noipa))
#define EVENTS_PER_FRAME 1000

static volatile long sink;

static OPAQUE void work(int steps)
{
    for (int i = 0; i < steps; i++)
        sink += i;
}

static void run_event(const char *name, int steps)
{
    tickscope_begin(0, name);
    work(steps);
    tickscope_end();
}

static void *run_job(void *unused)
{
    run_event("Job", 2000);
    return unused;
}

static OPAQUE void descend(long depth)
{
    if (depth > 0) {
        descend(depth - 1);
    } else {
        work(10000000);
        usleep(1000);
    }
    sink++;
}

/* Each octal digit of a number chooses the next callee, from functions of that level alone. */
typedef void Step(long digits);
static Step *const steps[7][8];

#define STEP(level, digit)                                                                         \
    static OPAQUE void step_##level##_##digit(long digits)                                         \
    {                                                                                              \
        if (digits && (level) < 6)                                                                 \
            steps[((level) + 1) % 7][digits % 8](digits / 8);                                      \
        sink++;                                                                                    \
    }
#define STEP_NAME(level, digit) step_##level##_##digit,
#define LEVEL(X, n) X(n, 0) X(n, 1) X(n, 2) X(n, 3) X(n, 4) X(n, 5) X(n, 6) X(n, 7)
#define DEFINE_LEVEL(n) LEVEL(STEP, n)
#define LIST_LEVEL(n) {LEVEL(STEP_NAME, n)},
#define LEVELS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6)

LEVELS(DEFINE_LEVEL)
static Step *const steps[7][8] = {LEVELS(LIST_LEVEL)};

static void make_one(const char *kind, long number)
{
    char name[64];
    pthread_t thread;
    if (strcmp(kind, "events") == 0) {
        if (number % EVENTS_PER_FRAME == 0) {
            tickscope_end();
            tickscope_begin(0, "Frame");
        }
        run_event(number % 2 ? "Update" : "Render", 0);
    } else if (strcmp(kind, "threads") == 0) {
        if (pthread_create(&thread, NULL, run_job, NULL) != 0)
            exit(1);
        pthread_join(thread, NULL);
    } else if (strcmp(kind, "paths") == 0) {
        steps[0][number % 8](number / 8);
    } else {
        char *end = stpcpy(name, "asset ");
        for (long rest = number + 1; rest; rest /= 16)
            *end++ = (char)('g' + rest % 16);
        *end = '\0';
        if (strcmp(kind, "names") == 0) {
            run_event(name, 500);
        } else {
            tickscope_counter(name, (double)number);
            work(500);
        }
    }
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    for (int i = 0; i < 10; i++)
        run_event("Frame", 10000);
    long size = atol(arguments[2]);
    tickscope_begin(0, "Frame");
    if (strcmp(arguments[1], "depth") == 0)
        descend(size);
    else
        for (long number = 0; number < size; number++)
            make_one(arguments[1], number);
    tickscope_end();
    return 0;
}

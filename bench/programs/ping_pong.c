/* Two threads on one core pass a byte to and fro. Prints nanoseconds for each switch, and switches.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2];

static void *echo(void *unused)
{
    char byte;
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
        continue;
    return unused;
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(int argc, char **argv)
{
    long trips = argc > 1 ? strtol(argv[1], NULL, 10) / 2 : 1;
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    pthread_t partner;
    if (sched_setaffinity(0, sizeof cores, &cores) || pipe(there) || pipe(back) ||
        pthread_create(&partner, NULL, echo, NULL))
        return 1;

    double start_ns = now_ns();
    char byte = 0;
    for (long i = 0; i < trips; i++) {
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            return 1;
    }
    double took_ns = now_ns() - start_ns;
    close(there[1]);
    pthread_join(partner, NULL);

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%.1f %ld\n", took_ns / (2.0 * trips), usage.ru_nvcsw + usage.ru_nivcsw);
    return 0;
}

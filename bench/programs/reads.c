/* Reads one cached page again and again, some frames deep. Prints the nanoseconds that a call takes
 * in the median burst. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define DEPTH 10
/* As a game does, it reads in bursts: no drive feeds a program a million times a second for long.
 */
#define BURST_CALLS 2000
#define REST_US 4000

static char page[4096];

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

__attribute__((noinline)) static long read_below(int fd, int depth)
{
    volatile char locals[64] = {0};
    return (depth ? read_below(fd, depth - 1) : pread(fd, page, sizeof page, 0)) + locals[0];
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    long burst_count = argc == 2 ? strtol(argv[1], NULL, 10) / BURST_CALLS : 0;
    int fd = open("reads.dat", O_RDWR | O_CREAT, 0600);
    if (burst_count <= 0 || write(fd, page, sizeof page) != sizeof page)
        return EXIT_FAILURE;
    double *costs_ns = calloc(burst_count, sizeof *costs_ns);
    for (long burst = 0; burst < burst_count; burst++) {
        double start_ns = now_ns();
        for (int i = 0; i < BURST_CALLS; i++)
            read_below(fd, DEPTH);
        costs_ns[burst] = (now_ns() - start_ns) / BURST_CALLS;
        usleep(REST_US);
    }
    qsort(costs_ns, burst_count, sizeof *costs_ns, compare);
    printf("%.1f\n", costs_ns[burst_count / 2]);
    free(costs_ns);
    return 0;
}

/* weights UNITS [steps]: `draw` does one unit of each kind of work, and `load` does UNITS. With
 * "steps", it only calls `step`. Prints how long each of the two slept, in nanoseconds. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../spin.h"

#define KEPT_APART __attribute__((noipa, optimize("no-optimize-sibling-calls")))

static int file = -1;
static void *volatile block;

static KEPT_APART void step(void)
{
    spin_sink = 1;
}

static KEPT_APART void spin(void)
{
    SPIN_FOR_MS(40);
}

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static KEPT_APART void rest(void)
{
    usleep(20000);
}

/* Of 1,300 bytes in two blocks, 300 stay. */
static KEPT_APART void allocate(void)
{
    block = malloc(1000);
    free(block);
    block = malloc(300);
}

static KEPT_APART void fetch(void)
{
    char bytes[700];
    if (pread(file, bytes, sizeof bytes, 0) != sizeof bytes)
        abort();
}

static KEPT_APART void work(int units)
{
    long slept_ns = 0;
    for (int i = 0; i < 5 * units; i++)
        step();
    for (int i = 0; i < units && file >= 0; i++) {
        spin();
        allocate();
        fetch();
        slept_ns -= now_ns();
        rest();
        slept_ns += now_ns();
    }
    printf("%ld\n", slept_ns);
}

static KEPT_APART void load(int units)
{
    work(units);
}

static KEPT_APART void draw(void)
{
    work(1);
}

KEPT_APART int main(int argc, char **argv)
{
    if (argc == 2)
        file = open(argv[0], O_RDONLY);
    load(atoi(argv[1]));
    draw();
}

/* Replaces blocks of a large live set at random, from 64 stacks that are some 20 frames deep.
 * Prints the nanoseconds of each allocation with its free. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define LIVE_COUNT 20000
#define DEPTH 16
#define BRANCH_DEPTH 6

static void *live[LIVE_COUNT];
static uint64_t state = 1;

static uint32_t next_random(void)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return state >> 33;
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Most blocks are freed at once, as in real programs; one in eight stays for a while. */
__attribute__((noinline)) static int replace(uint32_t random)
{
    void *volatile block = malloc(16 + random % 240);
    if (random / 256 % 8 == 0) {
        void **place = &live[random / 2048 % LIVE_COUNT];
        free(*place);
        *place = block;
    } else {
        free(block);
    }
    return 1;
}

__attribute__((noinline)) static int descend(int depth, uint32_t path)
{
    volatile int count = 0;
    if (depth == 0) {
        for (int i = 0; i < 8; i++)
            count += replace(next_random());
    } else if (depth <= BRANCH_DEPTH && path >> depth & 1) {
        count += descend(depth - 1, path);
    } else {
        count = descend(depth - 1, path);
    }
    return count;
}

int main(int argc, char **argv)
{
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 1;
    double start_ns = now_ns();
    for (long done = 0; done < count;)
        done += descend(DEPTH, next_random());
    printf("%.1f\n", (now_ns() - start_ns) / (double)count);
    return 0;
}

/* crowd THREADS ROUNDS: that many threads, all alive at once. In each round, each has one event and
 * calls `step`, which calls eight other functions. */
#include <pix3.h>
#include <pthread.h>
#include <stdlib.h>

#define LEAF(number)                                                                               \
    __attribute__((noipa)) void leaf_##number(void)                                                \
    {                                                                                              \
        __asm__ volatile("nopl 0x100(%rax)");                                                      \
    }
#define CALL(number) leaf_##number();
#define EIGHT(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)

static pthread_barrier_t all_alive;
static long round_count;

EIGHT(LEAF)

__attribute__((noipa)) void step(void)
{
    PIXBeginEvent(0, "step");
    EIGHT(CALL)
    PIXEndEvent();
}

static void *work(void *unused)
{
    pthread_barrier_wait(&all_alive);
    for (long round = 0; round < round_count; round++)
        step();
    pthread_barrier_wait(&all_alive);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    long count = strtol(argv[1], NULL, 10);
    round_count = strtol(argv[2], NULL, 10);
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 16);
    pthread_barrier_init(&all_alive, NULL, count);
    for (long index = 0; index < count; index++) {
        if (pthread_create(&threads[index], &attributes, work, NULL))
            exit(1);
    }
    for (long index = 0; index < count; index++)
        pthread_join(threads[index], NULL);
    free(threads);
}

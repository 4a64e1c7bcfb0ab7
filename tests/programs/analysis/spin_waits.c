/* The main thread keeps busy until a worker is done: by "pause", by a bare "load", or by walking a
 * "list", which is work. */
#include <immintrin.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static atomic_int is_done;

__attribute__((noipa)) static void *produce(void *unused)
{
    for (volatile int i = 0; i < 100000000; i++) {
    }
    is_done = 1;
    return unused;
}

__attribute__((noipa)) static void *await_flag(const char *kind, void **node)
{
    if (strcmp(kind, "pause") == 0) {
        while (!is_done)
            _mm_pause();
    } else if (strcmp(kind, "load") == 0) {
        while (!is_done) {
        }
    }
    while (!is_done)
        node = *node;
    return node;
}

int main(int argc, char **argv)
{
    static void *ring = &ring;
    pthread_t worker;
    pthread_create(&worker, NULL, produce, NULL);
    await_flag(argv[argc - 1], &ring);
    return pthread_join(worker, NULL);
}

/* The main thread waits for a thread whose whole life is `decode`, which only calls another. */
#include <pthread.h>

__attribute__((noipa)) static void compute(void)
{
    for (volatile long step = 0; step < 200000000; step++)
        continue;
}

static void *decode(void *result)
{
    compute();
    return result;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, decode, NULL);
    return pthread_join(thread, NULL);
}

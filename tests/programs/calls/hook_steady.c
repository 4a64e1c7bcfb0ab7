/* Four threads call `step`, which does not recurse, until stdin ends. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((noipa)) static int step(void)
{
    return usleep(200) + 1;
}

static void *run(void *unused)
{
    while (step())
        continue;
    return unused;
}

int main(void)
{
    for (int i = 0; i < 4; i++)
        pthread_create(&(pthread_t){0}, NULL, run, NULL);
    dprintf(STDOUT_FILENO, "ready\n");
    return getchar() != EOF;
}

/* A second thread starts the program again every few milliseconds, until stdin ends. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *start_again(void *arguments)
{
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 5) == 0)
        execv(*(char **)arguments, arguments);
    exit(puts("done") < 0);
}

int main(__attribute__((unused)) int count, char **arguments)
{
    pthread_create(&(pthread_t){0}, NULL, start_again, arguments);
    return pause();
}

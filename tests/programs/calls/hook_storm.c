/* Threads that compute, allocate, load a library, come and go, and wait in system calls, until
 * stdin ends. Any wrong result or stray EINTR aborts. The argument is the path of hook_plugin.c. */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static const char *plugin_path;
static volatile int is_over;

KEPT double fibonacci(int n, double scale)
{
    return n < 2 ? n * scale : fibonacci(n - 1, scale) + fibonacci(n - 2, scale);
}

KEPT void on_signal(int number)
{
    if (number != SIGUSR1 || fibonacci(5, 1) != 5)
        abort();
}

KEPT void compute(void)
{
    errno = EDOM;
    assert(fibonacci(18, 0.5) == 1292);
    raise(SIGUSR1);
    assert(errno == EDOM);
}

KEPT void allocate(void)
{
    char *blocks[300];
    for (int i = 0; i < 300; i++)
        (blocks[i] = malloc(2000 + 8 * i))[1999] = (char)i;
    for (int i = 0; i < 300; i++) {
        assert(blocks[i][1999] == (char)i);
        free(blocks[i]);
    }
}

KEPT void *live_briefly(void *result)
{
    return fibonacci(6, 1) == 8 ? result : NULL;
}

KEPT void start_thread(void)
{
    pthread_t thread;
    void *result;
    assert(pthread_create(&thread, NULL, live_briefly, &thread) == 0);
    assert(pthread_join(thread, &result) == 0 && result == &thread);
}

KEPT void load(void)
{
    void *plugin = dlopen(plugin_path, RTLD_NOW);
    long (*plugin_work)(long) = dlsym(plugin, "plugin_work");
    assert(plugin_work(1) == 101 && dlclose(plugin) == 0);
    assert(usleep(20000) == 0);
}

KEPT void wait_in_epoll(void)
{
    int set = epoll_create1(0);
    assert(epoll_wait(set, &(struct epoll_event){0}, 1, 20) == 0 && close(set) == 0);
}

KEPT void wait_in_poll(void)
{
    sigset_t before, during, after;
    sigfillset(&during);
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    assert(poll(NULL, 0, 10) == 0 && ppoll(NULL, 0, &(struct timespec){0, 10000000}, &during) == 0);
    pthread_sigmask(SIG_BLOCK, NULL, &after);
    assert(memcmp(&before, &after, sizeof(long)) == 0);
}

KEPT void wait_for_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    assert(sigtimedwait(&set, NULL, &(struct timespec){0, 20000000}) < 0 && errno == EAGAIN);
}

KEPT void wait_on_socket(void)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 20000},
               sizeof(struct timeval));
    assert(recv(ends[0], &(char){0}, 1, 0) < 0 && errno == EAGAIN);
    assert(close(ends[0]) == 0 && close(ends[1]) == 0);
}

static void (*const jobs[])(void) = {compute,       allocate,     start_thread,    load,
                                     wait_in_epoll, wait_in_poll, wait_for_signal, wait_on_socket};
#define JOB_COUNT (sizeof jobs / sizeof *jobs)

static void *repeat(void *job)
{
    while (!is_over) {
        jobs[(size_t)job]();
        assert(usleep(3000) == 0);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t threads[JOB_COUNT];
    plugin_path = arguments[count - 1];
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    signal(SIGUSR1, on_signal);
    for (size_t i = 0; i < JOB_COUNT; i++)
        pthread_create(&threads[i], NULL, repeat, (void *)i);
    assert(write(STDOUT_FILENO, "ready\n", 6) == 6);
    for (struct pollfd input = {STDIN_FILENO, POLLIN, 0}; poll(&input, 1, 3) == 0;)
        allocate();
    is_over = 1;
    for (size_t i = 0; i < JOB_COUNT; i++)
        pthread_join(threads[i], NULL);
    puts("unharmed");
}

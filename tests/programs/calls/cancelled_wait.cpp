// A thread blocks in the call that the argument names, under a lock_guard. At the end of stdin the
// thread is cancelled, and the program prints whether the guard's destructor has run.
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

static std::mutex mutex;
static char data[1 << 22];

__attribute__((noipa)) static void *wait_under_lock(void *name)
{
    std::lock_guard<std::mutex> guard(mutex);
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    timeval socket_timeout = {1000, 0};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &socket_timeout, sizeof socket_timeout);
    timespec timeout = {1000, 0};
    sigset_t none;
    sigemptyset(&none);
    dprintf(STDOUT_FILENO, "ready\n");
    const char *call = static_cast<const char *>(name);
    long result = strcmp(call, "write") == 0  ? write(ends[0], data, sizeof data)
                  : strcmp(call, "recv") == 0 ? recv(ends[0], data, 1, 0)
                                              : sigtimedwait(&none, nullptr, &timeout);
    printf("returned %ld\n", result);
    return nullptr;
}

int main(int, char **arguments)
{
    pthread_t thread;
    pthread_create(&thread, nullptr, wait_under_lock, arguments[1]);
    getchar();
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
    puts(mutex.try_lock() ? "released" : "locked");
}

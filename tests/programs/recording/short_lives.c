/* "processes N" runs itself N times; "threads N" starts N threads in turn; "reuse" gives two
 * threads one tid, which needs a PID namespace; "exec" replaces the program from a second thread.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *take_name(void *name)
{
    pthread_setname_np(pthread_self(), name);
    return NULL;
}

static void *become_sleep(void *unused)
{
    execlp("sleep", "sleep", "0.05", NULL);
    return unused;
}

static void run_thread(void *(*body)(void *), const char *name)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, (void *)name) || pthread_join(thread, NULL))
        abort();
}

static void run_thread_as_5000(const char *name)
{
    while (access("/proc/self/task/5000", F_OK) == 0)
        usleep(1000);
    usleep(10000);
    FILE *last_pid = fopen("/proc/sys/kernel/ns_last_pid", "w");
    if (!last_pid || fputs("4999", last_pid) < 0 || fclose(last_pid))
        abort();
    run_thread(take_name, name);
}

int main(int argc, char **argv)
{
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    const char *mode = argc > 1 ? argv[1] : "";
    for (long i = 0; i < count && strcmp(mode, "threads") == 0; i++)
        run_thread(take_name, "brief");
    for (long i = 0; i < count && strcmp(mode, "processes") == 0; i++) {
        if (fork() == 0)
            _exit(execl(argv[0], argv[0], NULL));
        wait(NULL);
    }
    if (strcmp(mode, "reuse") == 0) {
        run_thread_as_5000("first");
        run_thread_as_5000("second");
    }
    if (strcmp(mode, "exec") == 0)
        run_thread(become_sleep, NULL);
    return 0;
}

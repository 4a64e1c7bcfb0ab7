/* "asker" waits for "answerer" over a pipe, or with "tcp" over loopback, then sleeps. Each thread
 * prints its name, tid, and the kernel's counts of its voluntary and involuntary switches. */
#include <arpa/inet.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static int questions[2], answers[2];
static long rounds;

static void require(int holds)
{
    if (!holds)
        abort();
}

static void report(const char *name)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%s %d %ld %ld %ld\n", name, gettid(), usage.ru_nvcsw, usage.ru_nivcsw,
           now.tv_sec * 1000000000 + now.tv_nsec);
}

KEEP static void await_answer(void)
{
    char byte;
    require(read(answers[0], &byte, 1) == 1);
}

KEEP static void give_answer(void)
{
    require(write(answers[1], "!", 1) == 1);
}

KEEP static void doze(void)
{
    require(usleep(300) == 0);
}

static void *answer(void *unused)
{
    pthread_setname_np(pthread_self(), "answerer");
    for (long i = 0; i < rounds; i++) {
        char byte;
        require(read(questions[0], &byte, 1) == 1);
        if (rounds <= 1000)
            doze();
        give_answer();
    }
    report("answerer");
    return unused;
}

static void *ask(void *unused)
{
    pthread_setname_np(pthread_self(), "asker");
    for (long i = 0; i < rounds; i++) {
        require(write(questions[1], "?", 1) == 1);
        await_answer();
    }
    report("asker");
    return unused;
}

static void connect_over_loopback(int ends[2])
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    require(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1) &&
            !getsockname(listener, (struct sockaddr *)&address, &size) &&
            !connect(ends[0], (struct sockaddr *)&address, size));
    ends[1] = accept(listener, NULL, NULL);
}

int main(int argc, char **argv)
{
    rounds = strtol(argv[1], NULL, 10);
    require(!pipe(questions) && !pipe(answers));
    if (argc > 2 && strcmp(argv[2], "tcp") == 0)
        connect_over_loopback(answers);
    if (argc > 2 && strcmp(argv[2], "gated") == 0)
        require(getchar() != EOF);

    pthread_t threads[2];
    require(!pthread_create(&threads[0], NULL, answer, NULL) &&
            !pthread_create(&threads[1], NULL, ask, NULL));
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return 0;
}

/* Waits for its probes to be in place, and hits game:begin. With arguments, it then runs
 * them as a command: from a second thread with -DTHREAD. */
#define _SDT_HAS_SEMAPHORES 1
#include <pthread.h>
#include <sys/sdt.h>
#include <unistd.h>

volatile unsigned short game_begin_semaphore __attribute__((section(".probes")));

static void *run(void *command)
{
    execvp(*(char **)command, command);
    _exit(1);
}

int main(int argc, char **argv)
{
    for (int turn = 0; !game_begin_semaphore && turn < 20000; turn++)
        usleep(1000);
    /* The kernel raises the semaphore before it writes the breakpoint; brk waits for both. */
    sbrk(4096);
    DTRACE_PROBE(game, begin);
    if (argc == 1)
        return 0;
#ifdef THREAD
    pthread_create(&(pthread_t){0}, NULL, run, argv + 1);
    pause();
#endif
    run(argv + 1);
}

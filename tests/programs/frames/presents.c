/* Loads the library that is its argument privately. For each line that it reads, it presents 61
 * times to each of two windows, with a long pause before the 31st, and prints a sum of results.
 * With -DREPLACES it first writes a jump to a function of its own over the present, as mods do.
 * With -DRESTARTS, the first line has a second thread run the program anew instead. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__ /* which refuses this flag */
#undef RTLD_DEEPBIND
#define RTLD_DEEPBIND 0
#endif

#ifdef REPLACES
static int (*swap)(const int *);

static int replacement(const int *window)
{
    return swap(window) + 10;
}

static void replace(void *library, void *present)
{
    swap = (int (*)(const int *))dlsym(library, "SDL_GL_SwapWindow");
    char jump[] = "\x48\xb8........\xff\xe0"; /* movabs $replacement,%rax; jmp *%rax */
    memcpy(jump + 2, &(void *){replacement}, sizeof(void *));
    if (pwrite(open("/proc/self/mem", O_RDWR), jump, sizeof jump - 1, (off_t)present) < 0)
        _exit(1);
}
#endif

#ifdef RESTARTS
static void *restart(void *command)
{
    setenv("RESTARTED", "", 1);
    execv(*(char **)command, command);
    _exit(1);
}
#endif

int main(int argc, char **argv)
{
    void *library = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    int (*present)(const int *) = (int (*)(const int *))dlsym(library, "SDL_RenderPresent");
#ifdef REPLACES
    replace(library, present);
#endif
    printf("%d %lu\n", getpid(), (unsigned long)present);
    fflush(stdout);
    for (char line[16]; fgets(line, sizeof line, stdin);) {
#ifdef RESTARTS
        if (!getenv("RESTARTED") && pthread_create(&(pthread_t){0}, NULL, restart, argv) == 0)
            pause();
#endif
        int windows[] = {1, 2}, sum = 0;
        for (int frame = 1; frame <= 61; frame++) {
            if (frame == 31)
                usleep(300000);
            sum += present(&windows[0]) + present(&windows[1]);
        }
        printf("%d\n", sum);
        fflush(stdout);
    }
    return 0;
}

/* Loads the library that is its argument privately. For each line that it reads, it presents 61
 * times to each of two windows, with a long pause before the 31st, and prints a sum of results. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__ /* which refuses this flag */
#undef RTLD_DEEPBIND
#define RTLD_DEEPBIND 0
#endif

int main(int argc, char **argv)
{
    void *library = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    int (*present)(const int *) = (int (*)(const int *))dlsym(library, "SDL_RenderPresent");
    printf("%d %lu\n", getpid(), (unsigned long)present);
    fflush(stdout);
    for (char line[16]; fgets(line, sizeof line, stdin);) {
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

/* Loads, runs and unloads each library in turn, and prints its address and when it ran.
 * The argument "wait" makes it wait for a line between loading the next library and running it. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        bool waits = strcmp(argv[i], "wait") == 0;
        long long start_ns = now_ns();
        void *library = dlopen(argv[i += waits], RTLD_NOW);
        void (*run)(void) = library ? (void (*)(void))dlsym(library, "run_plugin") : NULL;
        if (!run)
            return 1;
        if (waits) {
            puts("waiting");
            fflush(stdout);
            getchar();
        }
        run();
        printf("%p %lld %lld\n", (void *)run, start_ns, now_ns());
        dlclose(library);
    }
    return 0;
}

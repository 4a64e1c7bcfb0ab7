/* Prints the nanoseconds that a present takes, of a function that does nothing. With -DLIBRARY this
 * is the library that has that function. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define CALLS 2000

int SDL_GL_SwapWindow(const int *window);

#ifdef LIBRARY
int SDL_GL_SwapWindow(const int *window)
{
#ifdef CHECKS
    if (!window)
        return puts("no window");
#endif
    volatile int copies[32] = {*window};
    return copies[0];
}
#else
static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void)
{
    usleep(500000); /* for the probe to go in */
    double start_ns = now_ns();
    for (int window = 0, i = 0; i < CALLS; i++)
        SDL_GL_SwapWindow(&window);
    printf("%f\n", (now_ns() - start_ns) / CALLS);
    return 0;
}
#endif

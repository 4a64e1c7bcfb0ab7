/* Stands in for SDL, whose renderer presents through its own swap function. */
#include <unistd.h>

__attribute__((noinline, noipa)) int SDL_GL_SwapWindow(const int *window)
{
    usleep(500);
    return *window;
}

int SDL_RenderPresent(const int *window)
{
    return SDL_GL_SwapWindow(window) + 1;
}

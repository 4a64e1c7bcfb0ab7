/* Presents 400 times through the library that is its argument, and then prints a line, which stays
 * in its buffer until the exit. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int (*present)(const int *) =
        (int (*)(const int *))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "SDL_RenderPresent");
    int sum = 0;
    for (int frame = 0; frame < 400; frame++)
        sum += present(&(int){1});
    printf("played %d\n", sum);
    return 0;
}

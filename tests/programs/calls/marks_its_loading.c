/* A library that leaves the file "loaded" behind when any of it runs. */
#include <fcntl.h>
#include <unistd.h>

__attribute__((constructor)) static void mark(void)
{
    close(creat("loaded", 0600));
}

/* Becomes the program in its later arguments, in the awkward way that the first names. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BALLAST_BYTES (512 << 20)

/* The kernel frees the file inside exec, after it has given the process its new name. */
static void slow_down_exec(void)
{
    posix_fallocate(memfd_create("ballast", MFD_CLOEXEC), 0, BALLAST_BYTES);
}

/* Leaves a process that waits in vfork, where it cannot be stopped, until the file "go" appears.
 * Then it makes the file "done". */
static void leave_one_in_vfork(void)
{
    int ready[2];
    char byte;
    if (pipe(ready) != 0 || fork() != 0) {
        (void)!read(ready[0], &byte, 1);
        return;
    }
    if (vfork() == 0) { // NOLINT: the very thing under test
        alarm(120);     // NOLINT
        (void)!write(ready[1], "", 1);
        while (access("go", F_OK) != 0)
            usleep(5000);
        _exit(0);
    }
    _exit(creat("done", 0600) < 0);
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    if (strcmp(arguments[1], "slow") == 0)
        slow_down_exec();
    else
        leave_one_in_vfork();
    execv(arguments[2], arguments + 2);
    perror(arguments[2]);
    return 1;
}

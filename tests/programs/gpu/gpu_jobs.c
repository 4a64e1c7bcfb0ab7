/* Stands in for a GPU's driver: three system calls, whose tracepoints a test describes as those of
 * the scheduler. Each fails, on descriptor -1, but its arguments are traced. Prints the times that
 * lie around each call. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The place of the fifth argument in the record, and its size. */
#define NAME_PLACE (48 | 8 << 16)

static void print_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%ld ", now.tv_sec * 1000000000 + now.tv_nsec);
}

int main(void)
{
    const long steps[] = {SYS_splice, SYS_copy_file_range, SYS_epoll_pwait2};
    uint64_t ring;
    memcpy(&ring, "gfx_0.0", sizeof ring);
    for (size_t step = 0; step < 3; step++) {
        print_time();
        syscall(steps[step], -1L, (long)getpid(), 1L, (long)NAME_PLACE, ring, 0L);
        usleep(5000);
    }
    print_time();
    return 0;
}

/* For each line on stdin: an event, and blocks of which some are kept. "lock" calls mlockall, and
 * "churn" never ends. After each it prints its address space and its resident size, in MiB. */
#include <pix3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void *volatile kept;

// NOLINTBEGIN(clang-analyzer-unix.Malloc)
__attribute__((noinline)) static void *pool_take(size_t size)
{
    static char pool[1 << 20];
    static size_t used;
    char *block = pool + (used += size) % sizeof pool;
    PIXRecordMemoryAllocationEvent(3, block, size, 0);
    return block;
}

__attribute__((noinline)) static void load_sounds(void)
{
    kept = pool_take(10);
}

__attribute__((noinline)) static void load_models(void)
{
    kept = pool_take(20);
}

static void work(void)
{
    static void *until_next_time;
    PIXScopedEvent(0, "work");
    for (int index = 0; index < 100; index++)
        kept = malloc(3000);
    free(until_next_time);
    until_next_time = malloc(5000);
    char *pages = mmap(NULL, 7 << 12, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(pages + (3 << 12), 1 << 12);
    load_sounds();
    load_models();
}
// NOLINTEND(clang-analyzer-unix.Malloc)

int main(void)
{
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        work();
        while (strcmp(line, "churn\n") == 0)
            free(kept = malloc(1 + random() % 1000));
        if (strcmp(line, "lock\n") == 0 && mlockall(MCL_CURRENT) != 0)
            return 1;
        FILE *statm = fopen("/proc/self/statm", "r");
        char *rest = fgets(line, sizeof line, statm);
        fclose(statm);
        long size_pages = strtol(line, &rest, 10);
        printf("%ld %ld\n", size_pages >> 8, strtol(rest, NULL, 10) >> 8);
        fflush(stdout);
    }
    return 0;
}

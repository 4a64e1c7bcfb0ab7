/* A title that checks its own results, and does some of everything that can be recorded until its
 * input ends. A number on its input is a seed: it then scribbles over its shared memory. */
#include <fcntl.h>
#include <pix3.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef WITH_GPU
#include "../gpu/gpu_kit.h"
#endif

#define KEPT __attribute__((noipa))
#define PAGE_BYTES 4096
#define FRAMES_PER_LEVEL 100

static atomic_bool is_over;
static int frame_count, file;

KEPT static long fibonacci(long number)
{
    return number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2);
}

KEPT static void step(void)
{
    PIXBeginEvent(0, "Step of %s", "eight");
    char *volatile block = malloc(100);
    if (fibonacci(8) != 21 || pread(file, block, 4, 0) != 4 || memcmp(block, "\177ELF", 4) != 0)
        abort();
    free(block);
    PIXEndEvent();
}

static void *work(void *unused)
{
    for (; !is_over; usleep(2000))
        step();
    return unused;
}

/* Most pages of these mappings are never touched, and most words of the rest are zero. */
static void scribble_over(uint64_t *words, size_t page_count)
{
    unsigned char *is_used = calloc(page_count, 1);
    mincore(words, page_count * PAGE_BYTES, is_used);
    long rarity = 2L << random() % 9;
    for (size_t page = 0; page < page_count; page++) {
        uint64_t *start = words + page * PAGE_BYTES / 8;
        for (uint64_t *word = start; is_used[page] & 1 && word < start + PAGE_BYTES / 8; word++) {
            uint64_t noise[] = {0, -1, random() % 64, *word ^ 1UL << random() % 64,
                                (uint64_t)random() << 33 ^ random()};
            if (random() % (*word ? rarity : 16 * rarity) == 0)
                *word = noise[random() % 5];
        }
    }
    free(is_used);
}

static void scribble(unsigned seed)
{
    srandom(seed);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512], *rest; fgets(line, sizeof line, maps);) {
        uintptr_t start = strtoul(line, &rest, 16);
        uintptr_t end = strtoul(rest + 1, &rest, 16);
        if (strstr(line, "memfd:tickscope") && strncmp(rest, " rw-s", 5) == 0 && random() % 4)
            scribble_over((uint64_t *)start, (end - start) / PAGE_BYTES);
    }
    fclose(maps);
}

static void draw(void)
{
#ifdef WITH_GPU
    static VkFence fence;
    static VkCommandBuffer commands;
    if (!fence) {
        gpu_open(1, false);
        fence = new_fence();
        commands = begin_commands(new_commands(0, VK_COMMAND_BUFFER_LEVEL_PRIMARY), 0);
        gpu.begin_label(commands, LABEL("Fill"));
        vkCmdFillBuffer(commands, gpu.scratch, 0, PAGE_BYTES, 0);
        gpu.end_label(commands);
        CHECK(vkEndCommandBuffer(commands));
    }
    submit(0, commands, fence);
    wait_and_reset(fence);
    vkFreeMemory(gpu.device, new_memory(PAGE_BYTES), NULL);
#endif
}

KEPT static void play_level(void)
{
    for (int frame = 0; frame < FRAMES_PER_LEVEL && !is_over; frame++) {
        PIXBeginEvent(0, "Frame %d", frame_count++);
        step();
        draw();
        PIXEndEvent();
        if (frame_count == 1)
            dprintf(STDOUT_FILENO, "started %d\n", getpid());
        char seed[16] = "";
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 2) <= 0)
            continue;
        if (read(STDIN_FILENO, seed, sizeof seed - 1) > 0)
            scribble(strtoul(seed, NULL, 10));
        else
            is_over = 1;
    }
}

int main(void)
{
    file = open("/proc/self/exe", O_RDONLY);
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    while (!is_over)
        play_level();
    pthread_join(worker, NULL);
    printf("frames %d\n", frame_count);
}

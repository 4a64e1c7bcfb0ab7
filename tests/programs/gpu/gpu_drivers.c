/* Uses what today's hardware drivers offer, over gpu_test_layer.c. Its argument names the case. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "gpu_kit.h"

#define THREAD_COUNT 3
#define SUBMITS_PER_THREAD 60
#define PAGE_BYTES 4096

static VkCommandBuffer begun(uint32_t family, VkCommandBufferUsageFlags usage, const char *label)
{
    VkCommandBuffer commands =
        begin_commands(new_commands(family, VK_COMMAND_BUFFER_LEVEL_PRIMARY), usage);
    gpu.begin_label(commands, LABEL(label));
    return commands;
}

static VkCommandBuffer ended(VkCommandBuffer commands)
{
    gpu.end_label(commands);
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

static VkCommandBuffer filled(VkCommandBuffer commands)
{
    vkCmdFillBuffer(commands, gpu.scratch, 0, 4, 7);
    return ended(commands);
}

static VkCommandBuffer half(VkRenderingFlags flags, const char *ender, const char *label)
{
    VkCommandBuffer commands = begun(0, 0, label);
    vkCmdBeginRendering(commands, INFO(VkRenderingInfo, RENDERING_INFO, .flags = flags,
                                       .renderArea.extent = {8, 8}, .layerCount = 1));
    ((void (*)(VkCommandBuffer, void *))vkGetDeviceProcAddr(gpu.device, ender))(commands, NULL);
    return ended(commands);
}

static void end_passes_by(const char *ender)
{
    VkCommandBuffer parts[] = {half(0, ender, "whole"),
                               half(VK_RENDERING_SUSPENDING_BIT, ender, "first"),
                               half(VK_RENDERING_RESUMING_BIT, ender, "second")};
    CHECK(submit_all(0, parts, COUNT(parts), VK_NULL_HANDLE));
}

static void start_with(const char *command)
{
    typedef void (*Command)(VkCommandBuffer, long, long, long, long, long, long, float);
    VkCommandBuffer commands = begun(0, 0, command);
    ((Command)vkGetDeviceProcAddr(gpu.device, command))(commands, 1, 2, 3, 4, 5, 6, 7);
    submit(0, filled(commands), VK_NULL_HANDLE);
}

static void *submit_often(void *commands)
{
    VkFence fence = new_fence();
    for (int round = 0; round < SUBMITS_PER_THREAD; round++) {
        submit(0, commands, fence);
        wait_and_reset(fence);
    }
    vkDestroyFence(gpu.device, fence, NULL);
    return NULL;
}

static void share_a_queue(void)
{
    VkCommandBuffer commands[THREAD_COUNT];
    pthread_t threads[THREAD_COUNT];
    for (int index = 0; index < THREAD_COUNT; index++)
        commands[index] = filled(begun(0, 0, (char[]){(char)('a' + index), '\0'}));
    for (int index = 0; index < THREAD_COUNT; index++)
        pthread_create(&threads[index], NULL, submit_often, commands[index]);
    for (int index = 0; index < THREAD_COUNT; index++)
        pthread_join(threads[index], NULL);
}

static void run_on_two_queues(void)
{
    VkCommandBuffer commands =
        filled(begun(0, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, "on both"));
    vkGetDeviceQueue(gpu.device, 0, 1, &gpu.queues[1]);
    submit(0, commands, VK_NULL_HANDLE);
    submit(1, commands, VK_NULL_HANDLE);
}

/* A struct of no registry, at the very end of readable memory. */
static VkBaseOutStructure *unknown_feature(void)
{
    char *pages =
        mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_NONE);
    VkBaseOutStructure *link = (VkBaseOutStructure *)(pages + PAGE_BYTES - 24);
    link->sType = (VkStructureType)1000999000;
    return link;
}

int main(int argc, char **argv)
{
    const char *name = argv[argc - 1];
    bool has_chain = strcmp(name, "chain") == 0;
    gpu.first_link = has_chain ? unknown_feature() : NULL;
    gpu.extra_queues = strcmp(name, "twins") == 0;
    gpu_open(has_chain ? 3 : 1, false);
    if (has_chain) {
        submit(2, filled(begun(2, 0, "upload")), VK_NULL_HANDLE);
    } else if (gpu.extra_queues) {
        run_on_two_queues();
    } else if (strcmp(name, "threads") == 0) {
        share_a_queue();
    } else if (strcmp(name, "often") == 0) {
        submit_often(filled(begun(0, 0, "often")));
    } else if (strstr(name, "EndRendering")) {
        end_passes_by(name);
    } else {
        start_with(name);
    }
    gpu_close();
    return 0;
}

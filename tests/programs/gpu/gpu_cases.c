/* Uses Vulkan in the way that its argument names. Batches are named by their command buffers. */
#include <pix3.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "gpu_kit.h"

#define SIMULTANEOUS VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
#define PRIMARY VK_COMMAND_BUFFER_LEVEL_PRIMARY
#define SECONDARY VK_COMMAND_BUFFER_LEVEL_SECONDARY
#define TRANSFER_FAMILY 2
#define ALL_STAGES VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT

static VkCommandBuffer primary(uint32_t family, const char *name)
{
    VkCommandBuffer commands = new_commands(family, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    NAME(COMMAND_BUFFER, commands, name);
    return begin_commands(commands, family == TRANSFER_FAMILY ? 0 : SIMULTANEOUS);
}

static VkCommandBuffer ended(VkCommandBuffer commands)
{
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

static void fill(VkCommandBuffer commands, const char *label)
{
    gpu.begin_label(commands, LABEL(label));
    vkCmdFillBuffer(commands, gpu.scratch, 0, VK_WHOLE_SIZE, 7);
    gpu.end_label(commands);
}

static VkCommandBuffer filler(uint32_t family, const char *name)
{
    VkCommandBuffer commands = primary(family, name);
    fill(commands, name);
    return ended(commands);
}

static VkSemaphore new_semaphore(VkSemaphoreType type, const char *name)
{
    VkSemaphore semaphore;
    CHECK(vkCreateSemaphore(gpu.device,
                            INFO(VkSemaphoreCreateInfo, SEMAPHORE_CREATE_INFO,
                                 .pNext = INFO(VkSemaphoreTypeCreateInfo,
                                               SEMAPHORE_TYPE_CREATE_INFO, .semaphoreType = type)),
                            NULL, &semaphore));
    NAME(SEMAPHORE, semaphore, name);
    return semaphore;
}

static void signal_from_thread(VkSemaphore semaphore, uint64_t value)
{
    CHECK(vkSignalSemaphore(gpu.device, INFO(VkSemaphoreSignalInfo, SEMAPHORE_SIGNAL_INFO,
                                             .semaphore = semaphore, .value = value)));
}

#define AT(object, number)                                                                         \
    *INFO(VkSemaphoreSubmitInfo, SEMAPHORE_SUBMIT_INFO, .semaphore = (object), .value = (number),  \
          .stageMask = ALL_STAGES)
#define NOTHING AT(VK_NULL_HANDLE, 0)

/* Through vkQueueSubmit2. */
static void submit_between(uint32_t family, VkCommandBuffer commands, VkSemaphoreSubmitInfo wait,
                           VkSemaphoreSubmitInfo second_wait, VkSemaphoreSubmitInfo signal)
{
    VkSubmitInfo2 batch =
        *INFO(VkSubmitInfo2, SUBMIT_INFO_2,
              .waitSemaphoreInfoCount = !!wait.semaphore + !!second_wait.semaphore,
              .pWaitSemaphoreInfos = (VkSemaphoreSubmitInfo[]){wait, second_wait},
              .commandBufferInfoCount = 1,
              .pCommandBufferInfos = INFO(VkCommandBufferSubmitInfo, COMMAND_BUFFER_SUBMIT_INFO,
                                          .commandBuffer = commands),
              .signalSemaphoreInfoCount = !!signal.semaphore, .pSignalSemaphoreInfos = &signal);
    CHECK(vkQueueSubmit2(gpu.queues[family], 1, &batch, VK_NULL_HANDLE));
}

static void *open_gate(void *gate)
{
    printf("opener %d\n", gettid());
    usleep(20000);
    signal_from_thread(gate, 1);
    return NULL;
}

static void wait_for_either(VkSemaphore first, uint64_t value, VkSemaphore never)
{
    CHECK(vkWaitSemaphores(gpu.device,
                           INFO(VkSemaphoreWaitInfo, SEMAPHORE_WAIT_INFO,
                                .flags = VK_SEMAPHORE_WAIT_ANY_BIT, .semaphoreCount = 2,
                                .pSemaphores = (VkSemaphore[]){first, never},
                                .pValues = (uint64_t[]){value, 100}),
                           UINT64_MAX));
}

static void arrows(void)
{
    VkSemaphore gate = new_semaphore(VK_SEMAPHORE_TYPE_TIMELINE, "gate");
    VkSemaphore steps = new_semaphore(VK_SEMAPHORE_TYPE_TIMELINE, "steps");
    VkSemaphore other = new_semaphore(VK_SEMAPHORE_TYPE_TIMELINE, "other");
    VkSemaphore binary = new_semaphore(VK_SEMAPHORE_TYPE_BINARY, "binary");
    VkFence fence = new_fence();
    NAME(FENCE, fence, "fence");
    NAME(QUEUE, gpu.queues[1], "Async compute");
    PIXBeginEvent(PIX_COLOR_DEFAULT, "Frame %d", 1);

    /* Submitted before any of its signals, and 3 is passed over. */
    submit_between(1, filler(1, "early waiter"), AT(steps, 3), AT(other, 1), AT(other, 2));
    submit_between(0, filler(0, "gated"), AT(gate, 1), NOTHING, AT(steps, 2));
    submit_between(0, filler(0, "leap"), NOTHING, NOTHING, AT(steps, 5));
    submit_between(0, filler(0, "last step"), NOTHING, NOTHING, AT(steps, 6));
    submit_between(2, filler(2, "upload"), NOTHING, NOTHING, AT(other, 1));
    pthread_t opener;
    pthread_create(&opener, NULL, open_gate, gate);
    wait_for_either(other, 2, steps);
    pthread_join(opener, NULL);

    VkCommandBuffer consumer = filler(0, "consumer");
    submit_between(1, filler(1, "producer"), NOTHING, NOTHING, AT(binary, 0));
    CHECK(vkQueueWaitIdle(gpu.queues[1])); /* SwiftShader hangs if it must wait for a binary one */
    CHECK(vkQueueSubmit(gpu.queues[0], 1,
                        INFO(VkSubmitInfo, SUBMIT_INFO, .waitSemaphoreCount = 1,
                             .pWaitSemaphores = &binary,
                             .pWaitDstStageMask = &(VkPipelineStageFlags){ALL_STAGES},
                             .commandBufferCount = 1, .pCommandBuffers = &consumer),
                        fence));
    wait_and_reset(fence);

    submit_between(1, filler(1, "noted"), NOTHING, NOTHING, AT(other, 3));
    CHECK(vkQueueWaitIdle(gpu.queues[1]));
    PIXNotifyWakeFromFenceSignal(other);
    PIXEndEvent();
    CHECK(vkDeviceWaitIdle(gpu.device));
    vkDestroyFence(gpu.device, fence, NULL);
    VkSemaphore all[] = {gate, steps, other, binary};
    for (size_t index = 0; index < COUNT(all); index++)
        vkDestroySemaphore(gpu.device, all[index], NULL);
}

/* Each round's semaphore is likely to have the handle of the last. */
static void polls(void)
{
    for (int round = 0; round < 3; round++) {
        VkSemaphore steps = new_semaphore(VK_SEMAPHORE_TYPE_TIMELINE, "steps");
        for (uint64_t step = 1; step <= 2; step++) {
            submit_between(0, filler(0, "polled"), NOTHING, NOTHING, AT(steps, step));
            for (uint64_t value = 0, count = 0; count < 3; count += value == step, usleep(100))
                CHECK(vkGetSemaphoreCounterValue(gpu.device, steps, &value));
        }
        CHECK(vkQueueWaitIdle(gpu.queues[0]));
        vkDestroySemaphore(gpu.device, steps, NULL);
    }
}

/* A bind signals 2, between batches that signal 1 and 3. */
static void sparse(void)
{
    VkSemaphore steps = new_semaphore(VK_SEMAPHORE_TYPE_TIMELINE, "steps");
    submit_between(0, filler(0, "before"), NOTHING, NOTHING, AT(steps, 1));
    VkTimelineSemaphoreSubmitInfo values =
        *INFO(VkTimelineSemaphoreSubmitInfo, TIMELINE_SEMAPHORE_SUBMIT_INFO,
              .waitSemaphoreValueCount = 1, .pWaitSemaphoreValues = &(uint64_t){1},
              .signalSemaphoreValueCount = 1, .pSignalSemaphoreValues = &(uint64_t){2});
    CHECK(vkQueueBindSparse(gpu.queues[0], 1,
                            INFO(VkBindSparseInfo, BIND_SPARSE_INFO, .pNext = &values,
                                 .waitSemaphoreCount = 1, .pWaitSemaphores = &steps,
                                 .signalSemaphoreCount = 1, .pSignalSemaphores = &steps),
                            VK_NULL_HANDLE));
    submit_between(0, filler(0, "after"), NOTHING, NOTHING, AT(steps, 3));
    submit_between(0, filler(0, "needs the bind"), AT(steps, 2), NOTHING, NOTHING);
    submit_between(0, filler(0, "needs the batch"), AT(steps, 3), NOTHING, NOTHING);
    CHECK(vkQueueWaitIdle(gpu.queues[0]));
    vkDestroySemaphore(gpu.device, steps, NULL);
}

static void call_secondaries(void)
{
    VkCommandBuffer inner =
        begin_commands(new_commands(0, VK_COMMAND_BUFFER_LEVEL_SECONDARY), SIMULTANEOUS);
    fill(inner, "secondary");
    ended(inner);
    VkCommandBuffer outer = primary(0, "caller");
    gpu.begin_label(outer, LABEL("caller"));
    vkCmdExecuteCommands(outer, 2, (VkCommandBuffer[]){inner, inner});
    vkCmdExecuteCommands(outer, 1, &inner);
    gpu.end_label(outer);
    submit(0, ended(outer), VK_NULL_HANDLE);
    submit(0, outer, VK_NULL_HANDLE);
}

static void cross_buffers(void)
{
    VkCommandBuffer opens = primary(0, "opens"), closes = primary(0, "closes");
    gpu.begin_label(opens, LABEL("crossing"));
    fill(opens, "first half");
    fill(closes, "second half");
    gpu.end_label(closes);
    LOOK_UP(vkQueueBeginDebugUtilsLabelEXT)(gpu.queues[0], LABEL("on the queue"));
    submit(0, ended(opens), VK_NULL_HANDLE);
    submit(0, ended(closes), VK_NULL_HANDLE);
    LOOK_UP(vkQueueEndDebugUtilsLabelEXT)(gpu.queues[0]);
}

/* More of them than one page of queries holds. */
static void format_labels(void)
{
    VkCommandBuffer commands = primary(0, "formatted");
    for (uint64_t number = 0; number < 100; number++) {
        tickscope_gpu_begin(commands, NULL, TICKSCOPE_UTF8, PIX_COLOR(1, 2, 3), "Tile %d of %s",
                            TICKSCOPE_TYPE_INT32 | TICKSCOPE_TYPE_UTF8 << 4,
                            (uint64_t[]){number, (uintptr_t) "sky"});
        tickscope_gpu_end(commands, 0);
    }
    tickscope_gpu_marker(commands, NULL, TICKSCOPE_UTF32, 0, L"Flushed", 0, NULL);
    tickscope_gpu_begin(gpu.queues[0], NULL, TICKSCOPE_ON_QUEUE, 0, "Tiles", 0, NULL);
    submit(0, ended(commands), VK_NULL_HANDLE);
    tickscope_gpu_end(gpu.queues[0], TICKSCOPE_ON_QUEUE);
}

static void reuse(void)
{
    VkFence fence = new_fence();
    VkCommandBuffer again = filler(0, "reused");
    for (int round = 0; round < 3; round++) {
        submit(0, again, fence);
        wait_and_reset(fence);
    }
    fill(begin_commands(again, 0), "recorded anew");
    submit(0, ended(again), VK_NULL_HANDLE);

    VkSemaphore gate = new_semaphore(VK_SEMAPHORE_TYPE_TIMELINE, "gate");
    VkCommandBuffer twice = filler(0, "pending");
    submit_between(0, twice, AT(gate, 1), NOTHING, NOTHING);
    CHECK(submit_all(0, (VkCommandBuffer[]){twice, twice}, 2, VK_NULL_HANDLE));
    signal_from_thread(gate, 1);

    call_secondaries();
    cross_buffers();
    format_labels();
    CHECK(vkQueueSubmit(gpu.queues[0], 0, NULL, fence));
    wait_and_reset(fence);
    CHECK(vkDeviceWaitIdle(gpu.device));
    vkDestroyFence(gpu.device, fence, NULL);
    vkDestroySemaphore(gpu.device, gate, NULL);
}

static void render_part(VkCommandBuffer commands, VkRenderingFlags flags, uint32_t view_mask,
                        const char *label)
{
    vkCmdBeginRendering(commands,
                        INFO(VkRenderingInfo, RENDERING_INFO, .flags = flags,
                             .renderArea.extent = {8, 8}, .layerCount = 1, .viewMask = view_mask));
    gpu.begin_label(commands, LABEL(label));
    gpu.end_label(commands);
    vkCmdEndRendering(commands);
}

static void passes(void)
{
    VkRenderPass pass;
    VkFramebuffer framebuffer;
    CHECK(vkCreateRenderPass(gpu.device,
                             INFO(VkRenderPassCreateInfo, RENDER_PASS_CREATE_INFO,
                                  .subpassCount = 1, .pSubpasses = &(VkSubpassDescription){0}),
                             NULL, &pass));
    CHECK(vkCreateFramebuffer(gpu.device,
                              INFO(VkFramebufferCreateInfo, FRAMEBUFFER_CREATE_INFO,
                                   .renderPass = pass, .width = 8, .height = 8, .layers = 1),
                              NULL, &framebuffer));
    NAME(RENDER_PASS, pass, "Shadows");
    VkCommandBuffer inner = new_commands(0, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    CHECK(vkBeginCommandBuffer(
        inner,
        INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO,
             .flags = VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT,
             .pInheritanceInfo = INFO(VkCommandBufferInheritanceInfo,
                                      COMMAND_BUFFER_INHERITANCE_INFO, .renderPass = pass))));
    gpu.begin_label(inner, LABEL("casters"));
    gpu.end_label(inner);
    VkCommandBuffer first = begin_commands(new_commands(0, VK_COMMAND_BUFFER_LEVEL_PRIMARY), 0);
    vkCmdBeginRenderPass(first,
                         INFO(VkRenderPassBeginInfo, RENDER_PASS_BEGIN_INFO, .renderPass = pass,
                              .framebuffer = framebuffer, .renderArea.extent = {8, 8}),
                         VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    vkCmdExecuteCommands(first, 1, (VkCommandBuffer[]){ended(inner)});
    vkCmdEndRenderPass(first);
    render_part(first, 0, 3, "both eyes");
    render_part(first, VK_RENDERING_SUSPENDING_BIT, 0, "before the pause");
    VkCommandBuffer second = primary(0, "resumer");
    render_part(second, VK_RENDERING_RESUMING_BIT, 0, "after the pause");
    CHECK(submit_all(0, (VkCommandBuffer[]){ended(first), ended(second)}, 2, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(gpu.queues[0]));
    vkDestroyFramebuffer(gpu.device, framebuffer, NULL);
    vkDestroyRenderPass(gpu.device, pass, NULL);
}

static VkCommandBuffer once(uint32_t family, VkCommandBufferLevel level)
{
    return begin_commands(new_commands(family, level), 0);
}

static VkCommandBuffer only_label(VkCommandBufferLevel level, const char *label)
{
    VkCommandBuffer commands = once(0, level);
    gpu.begin_label(commands, LABEL(label));
    gpu.end_label(commands);
    return ended(commands);
}

/* The first half of a pass, or the second, with a label around it and one inside. */
static VkCommandBuffer half(VkCommandBufferLevel level, VkRenderingFlags flags, const char *label)
{
    VkCommandBuffer commands = once(0, level);
    gpu.begin_label(commands, LABEL(label));
    render_part(commands, flags, 0, "inside");
    gpu.end_label(commands);
    return ended(commands);
}

static void halves(void)
{
    /* As with several threads, the second half is recorded first. */
    VkCommandBuffer second = half(PRIMARY, VK_RENDERING_RESUMING_BIT, "second");
    VkCommandBuffer first = half(PRIMARY, VK_RENDERING_SUSPENDING_BIT, "first");
    CHECK(submit_all(0, (VkCommandBuffer[]){first, second}, 2, VK_NULL_HANDLE));

    VkCommandBuffer frame = once(0, PRIMARY);
    gpu.begin_label(frame, LABEL("frame"));
    fill(frame, "upload");
    render_part(frame, VK_RENDERING_SUSPENDING_BIT, 0, "inside");
    render_part(frame, VK_RENDERING_RESUMING_BIT, 0, "inside");
    gpu.end_label(frame);
    submit(0, ended(frame), VK_NULL_HANDLE);
    submit(0, filler(0, "no pass"), VK_NULL_HANDLE);
    submit(0, only_label(PRIMARY, "no action"), VK_NULL_HANDLE);

    VkCommandBuffer caller = once(0, PRIMARY);
    VkCommandBuffer called[] = {half(SECONDARY, VK_RENDERING_SUSPENDING_BIT, "first called"),
                                half(SECONDARY, VK_RENDERING_RESUMING_BIT, "second called"),
                                only_label(SECONDARY, "last called")};
    gpu.begin_label(caller, LABEL("caller"));
    vkCmdExecuteCommands(caller, COUNT(called), called);
    gpu.end_label(caller);
    submit(0, ended(caller), VK_NULL_HANDLE);

    CHECK(vkQueueWaitIdle(gpu.queues[0]));
    CHECK(submit_all(0, (VkCommandBuffer[]){first, only_label(PRIMARY, "between"), second}, 3,
                     VK_NULL_HANDLE));
}

/* Until its input ends. */
static void serve_halves(void)
{
    do {
        halves();
        CHECK(vkQueueWaitIdle(gpu.queues[0]));
        fflush(stdout);
    } while (poll(&(struct pollfd){0, POLLIN, 0}, 1, 20) == 0);
}

static void transfer(void)
{
    VkCommandBuffer inner = once(TRANSFER_FAMILY, SECONDARY),
                    outer = once(TRANSFER_FAMILY, PRIMARY);
    fill(inner, "called");
    fill(outer, "own");
    vkCmdExecuteCommands(outer, 1, (VkCommandBuffer[]){ended(inner)});
    ended(outer);
    for (int round = 0; round < 3; round++) {
        long before_ns = clock_ns(CLOCK_MONOTONIC);
        submit(TRANSFER_FAMILY, outer, VK_NULL_HANDLE);
        CHECK(vkQueueWaitIdle(gpu.queues[TRANSFER_FAMILY]));
        printf("%ld %ld\n", before_ns, clock_ns(CLOCK_MONOTONIC));
    }
    VkCommandBuffer twice = begin_commands(new_commands(TRANSFER_FAMILY, PRIMARY), SIMULTANEOUS);
    fill(twice, "pending twice");
    CHECK(submit_all(TRANSFER_FAMILY, (VkCommandBuffer[]){ended(twice), twice}, 2, VK_NULL_HANDLE));
}

/* Prints, for each batch, times that are before its start and after its end. Some take 20 ms. */
static void rounds(void)
{
    VkFence fence = new_fence();
    VkEvent event;
    CHECK(vkCreateEvent(gpu.device, INFO(VkEventCreateInfo, EVENT_CREATE_INFO), NULL, &event));
    VkCommandBuffer commands = primary(0, "round");
    gpu.begin_label(commands, LABEL("held"));
    vkCmdWaitEvents(commands, 1, &event, VK_PIPELINE_STAGE_HOST_BIT, ALL_STAGES, 0, NULL, 0, NULL,
                    0, NULL);
    gpu.end_label(commands);
    ended(commands);
    for (int round = 0; round < 40; round++) {
        long before_ns = clock_ns(CLOCK_MONOTONIC);
        submit(0, commands, fence);
        usleep(round % 8 == 7 ? 20000 : 0);
        long release_ns = clock_ns(CLOCK_MONOTONIC);
        CHECK(vkSetEvent(gpu.device, event));
        wait_and_reset(fence);
        printf("%ld %ld %ld\n", before_ns, release_ns, clock_ns(CLOCK_MONOTONIC));
        CHECK(vkResetEvent(gpu.device, event));
        usleep(15000);
    }
    vkDestroyFence(gpu.device, fence, NULL);
    vkDestroyEvent(gpu.device, event, NULL);
}

static void burst(void)
{
    VkCommandBuffer commands = filler(0, "burst");
    VkSubmitInfo batches[8];
    for (size_t index = 0; index < COUNT(batches); index++)
        batches[index] =
            *INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands);
    CHECK(vkQueueSubmit(gpu.queues[0], COUNT(batches), batches, VK_NULL_HANDLE));
}

static void crowd(void)
{
    for (int round = 0; round < 1400; round++) {
        burst();
        CHECK(vkQueueWaitIdle(gpu.queues[0]));
    }
    submit(0, filler(0, "last"), VK_NULL_HANDLE);
}

static void hang(void)
{
    VkSemaphore never = new_semaphore(VK_SEMAPHORE_TYPE_TIMELINE, "never");
    submit(0, filler(0, "unawaited"), VK_NULL_HANDLE);
    submit_between(0, filler(0, "stuck"), AT(never, 1), NOTHING, NOTHING);
    printf("%d\n", getpid());
    fflush(stdout);
    pause();
}

static void every_queue(void)
{
    PIXBeginEvent(PIX_COLOR_DEFAULT, "On the CPU");
    for (int round = 0; round < 3; round++) {
        for (uint32_t family = 0; family < gpu.queue_count; family++) {
            VkCommandBuffer commands = filler(family, "everywhere");
            printf("%d ", submit_all(family, &commands, 1, VK_NULL_HANDLE));
            vkQueueWaitIdle(gpu.queues[family]);
        }
    }
    PIXEndEvent();
}

static __attribute__((noinline)) VkDeviceMemory load_level(VkBuffer *buffers)
{
    VkDeviceMemory memory = new_memory(3 << 20);
    NAME(DEVICE_MEMORY, memory, "Level");
    buffers[0] = new_buffer(4096, memory, 0);
    buffers[1] = new_buffer(8192, memory, 1 << 20);
    NAME(BUFFER, buffers[1], "Vertices");
    return memory;
}

static void memory(void)
{
    VkBuffer buffers[2];
    VkDeviceMemory level = load_level(buffers);
    VkImage image;
    CHECK(vkCreateImage(gpu.device,
                        INFO(VkImageCreateInfo, IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D,
                             .format = VK_FORMAT_R8G8B8A8_UNORM, .extent = {64, 64, 1},
                             .mipLevels = 1, .arrayLayers = 1, .samples = VK_SAMPLE_COUNT_1_BIT,
                             .usage = VK_IMAGE_USAGE_SAMPLED_BIT),
                        NULL, &image));
    NAME(IMAGE, image, "Grass");
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(gpu.device, image, &needs);
    CHECK(vkBindImageMemory(gpu.device, image, level, 2 << 20));
    printf("%lu\n", needs.size);
    fflush(stdout);
    getchar();
    vkDestroyBuffer(gpu.device, buffers[0], NULL);
    vkFreeMemory(gpu.device, level, NULL);
    vkDestroyBuffer(gpu.device, buffers[1], NULL);
    vkDestroyImage(gpu.device, image, NULL);
    NAME(DEVICE_MEMORY, new_memory(1 << 20), "Leak");
    exit(0);
}

/* Renders until its input ends, from one command buffer that is recorded once in ten frames. */
static void serve(void)
{
    VkFence fence = new_fence();
    NAME(QUEUE, gpu.queues[0], "Main queue");
    NAME(DEVICE_MEMORY, gpu.scratch_memory, "Scratch");
    VkCommandBuffer commands = filler(0, "frame");
    puts("ready");
    fflush(stdout);
    for (int frame = 0; poll(&(struct pollfd){0, POLLIN, 0}, 1, 5) == 0; frame++) {
        if (frame % 10 == 9) {
            fill(begin_commands(commands, 0), "frame");
            ended(commands);
        }
        submit(0, commands, fence);
        wait_and_reset(fence);
    }
    vkDestroyFence(gpu.device, fence, NULL);
}

static VkSwapchainKHR new_swapchain(VkSurfaceKHR surface)
{
    VkBool32 is_supported;
    VkSurfaceCapabilitiesKHR limits;
    VkSurfaceFormatKHR format;
    CHECK(vkGetPhysicalDeviceSurfaceSupportKHR(gpu.physical, 0, surface, &is_supported));
    CHECK(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu.physical, surface, &limits));
    vkGetPhysicalDeviceSurfaceFormatsKHR(gpu.physical, surface, &(uint32_t){1}, &format);
    VkSwapchainKHR swapchain;
    CHECK(vkCreateSwapchainKHR(
        gpu.device,
        INFO(VkSwapchainCreateInfoKHR, SWAPCHAIN_CREATE_INFO_KHR, .surface = surface,
             .minImageCount = 2, .imageFormat = format.format, .imageExtent = {8, 8},
             .imageArrayLayers = 1, .imageUsage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
             .preTransform = limits.currentTransform,
             .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
             .presentMode = VK_PRESENT_MODE_FIFO_KHR),
        NULL, &swapchain));
    return swapchain;
}

/* Ten presents, of which the seventh comes 50 ms late. It has no events. With STAY set, it repeats
 * them for ever. */
static void present(void)
{
    VkSurfaceKHR surface;
    CHECK(LOOK_UP(vkCreateHeadlessSurfaceEXT)(
        gpu.instance, INFO(VkHeadlessSurfaceCreateInfoEXT, HEADLESS_SURFACE_CREATE_INFO_EXT), NULL,
        &surface));
    VkSwapchainKHR swapchain = new_swapchain(surface);
    VkFence fence = new_fence();
    VkCommandBuffer commands = filler(0, "draw");
    for (uint32_t frame = 1, image; frame <= 10 || getenv("STAY"); frame++) {
        CHECK(vkAcquireNextImageKHR(gpu.device, swapchain, UINT64_MAX, NULL, fence, &image));
        wait_and_reset(fence);
        submit(0, commands, VK_NULL_HANDLE);
        usleep(frame % 10 == 7 ? 50000 : 0);
        printf("%ld\n", clock_ns(CLOCK_MONOTONIC));
        CHECK(vkQueuePresentKHR(gpu.queues[0],
                                INFO(VkPresentInfoKHR, PRESENT_INFO_KHR, .swapchainCount = 1,
                                     .pSwapchains = &swapchain, .pImageIndices = &image)));
    }
    vkDestroyFence(gpu.device, fence, NULL);
    vkDestroySwapchainKHR(gpu.device, swapchain, NULL);
    vkDestroySurfaceKHR(gpu.instance, surface, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
        uint32_t queue_count;
    } cases[] = {{"arrows", arrows, 3},     {"reuse", reuse, 1},
                 {"passes", passes, 1},     {"rounds", rounds, 1},
                 {"burst", burst, 1},       {"hang", hang, 1},
                 {"memory", memory, 1},     {"serve", serve, 1},
                 {"present", present, 1},   {"every-queue", every_queue, 4},
                 {"halves", halves, 1},     {"serve-halves", serve_halves, 1},
                 {"polls", polls, 1},       {"sparse", sparse, 1},
                 {"transfer", transfer, 3}, {"crowd", crowd, 1}};
    for (size_t index = 0; argc == 2 && index < COUNT(cases); index++) {
        if (strcmp(argv[1], cases[index].name) == 0) {
            gpu_open(cases[index].queue_count, cases[index].run == present);
            cases[index].run();
            gpu_close();
            return 0;
        }
    }
    return 2;
}

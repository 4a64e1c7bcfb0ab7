/* Frames that each wait for the GPU. In one, the pass "Shadows" has far more to do; the pass
 * "Decoy" is as long, but follows the fence that the frame waits for. */
#include <pix3.h>

#include "gpu_kit.h"

static VkCommandBuffer pass(const char *label, int fill_count)
{
    VkCommandBuffer commands = begin_commands(new_commands(0, VK_COMMAND_BUFFER_LEVEL_PRIMARY), 0);
    gpu.begin_label(commands, LABEL(label));
    for (int i = 0; i < fill_count; i++)
        vkCmdFillBuffer(commands, gpu.scratch, 0, VK_WHOLE_SIZE, i);
    gpu.end_label(commands);
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

int main(void)
{
    gpu_open(1, false);
    VkFence fence = new_fence();
    for (int frame = 0; frame < 12; frame++) {
        int fill_count = frame == 7 ? 150 : 1;
        VkCommandBuffer shadows = pass("Shadows", fill_count), decoy = pass("Decoy", fill_count);
        PIXBeginEvent(0, "Frame %d", frame);
        submit(0, shadows, fence);
        submit(0, decoy, VK_NULL_HANDLE);
        wait_and_reset(fence);
        PIXEndEvent();
        CHECK(vkDeviceWaitIdle(gpu.device));
    }
    vkDestroyFence(gpu.device, fence, NULL);
    gpu_close();
}

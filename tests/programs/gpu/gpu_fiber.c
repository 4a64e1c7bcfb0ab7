/* Allocates device memory on a stack that it has switched to by hand. */
#include "../other_stack.h"
#include "gpu_kit.h"

static void job(void)
{
    vkFreeMemory(gpu.device, new_memory(12288), NULL);
    __asm__ volatile("");
}

int main(void)
{
    gpu_open(1, false);
    call_on_other_stack(job);
    gpu_close();
    return 0;
}

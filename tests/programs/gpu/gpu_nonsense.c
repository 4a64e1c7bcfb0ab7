/* Sends the recorder messages as the Vulkan layer would, but with fields that are drawn at random
 * from a few small and a few extreme values. */
#include <stdlib.h>
#include <tickscope.h>

#include "protocol/gpu_bridge.h"

static uint64_t any_word(void)
{
    static const uint64_t extremes[] = {UINT64_MAX,   INT64_MAX,       1UL << 63,
                                        0x4000000001, 0x1000100000001, 0x100000002};
    return random() % 4 ? (uint64_t)random() % 4 : extremes[random() % 6];
}

int main(void)
{
    static const GpuObjectKind usual_kinds[GPU_MESSAGE_TYPE_COUNT + 1] = {
        [GPU_ALLOCATION] = GPU_OBJECT_MEMORY, [GPU_RESOURCE] = GPU_OBJECT_BUFFER};
    const GpuBridge *bridge = tickscope_gpu_bridge(NULL);
    tickscope_begin(0, "Before and after");
    for (uint64_t count = 0, serial = 0; count < 100000; count++) {
        uint64_t words[72];
        for (size_t index = 0; index < 72; index++)
            words[index] = any_word();
        GpuObject head = {.type = random() % (GPU_MESSAGE_TYPE_COUNT + 1), .handle = any_word()};
        head.kind = usual_kinds[head.type] && random() % 2 ? usual_kinds[head.type]
                                                           : random() % (GPU_OBJECT_KIND_COUNT + 1);
        if (head.type == GPU_FORGET && head.kind == GPU_OBJECT_DEVICE && random() % 16)
            continue;
        if (head.type == GPU_SUBMIT || head.type == GPU_DONE)
            words[0] = head.type == GPU_SUBMIT ? ++serial : serial - random() % 4;
        if (head.type == GPU_MARK && random() % 2)
            bridge->encode(&(GpuLabel){.format = "Label"}, words + 2, 16);
        bridge->send(&head, sizeof head, words, 8 * (random() % 2 ? random() % 12 : random() % 72));
    }
    tickscope_end();
    return 0;
}

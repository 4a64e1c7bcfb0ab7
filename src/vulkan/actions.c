#include "vulkan/actions.h"

#include "vulkan/commands.h"

static const Actions *before_action(VkCommandBuffer commands)
{
    const Device *device = device_of(commands);
    Recording *recording = recording_of(device, commands);
    if (recording)
        recording_note_action(recording, commands);
    return &device->actions;
}

#define DEFINE_ACTION(name, count)                                                                 \
    void hook_##name(VkCommandBuffer commands, WORDS_##count(uint64_t))                            \
    {                                                                                              \
        before_action(commands)->name(commands, WORDS_##count());                                  \
    }
ACTIONS(DEFINE_ACTION)

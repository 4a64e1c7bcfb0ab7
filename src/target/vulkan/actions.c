#include "target/vulkan/actions.h"

#include "target/vulkan/commands.h"

bool follows_actions;

static void note_action(VkCommandBuffer commands)
{
    Recording *recording = commands_recording(commands);
    if (recording)
        recording_note_action(recording, commands);
}

/* In two parts, so that the dormant layer need not save the arguments, and only jumps. */
#define DEFINE_ACTION(name, count)                                                                 \
    static __attribute__((noinline)) void follow_##name(VkCommandBuffer commands,                  \
                                                        WORDS_##count(uint64_t))                   \
    {                                                                                              \
        note_action(commands);                                                                     \
        device_of(commands)->actions.next_##name(commands, WORDS_##count());                       \
    }                                                                                              \
    void hook_##name(VkCommandBuffer commands, WORDS_##count(uint64_t))                            \
    {                                                                                              \
        const Device *device = device_of(commands);                                                \
        if (device_has_recordings(device))                                                         \
            follow_##name(commands, WORDS_##count());                                              \
        else                                                                                       \
            device->actions.next_##name(commands, WORDS_##count());                                \
    }
ACTIONS(DEFINE_ACTION)

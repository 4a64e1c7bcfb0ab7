#include "target/vulkan/passes.h"

#include "target/vulkan/chain.h"
#include "target/vulkan/commands.h"
#include "target/vulkan/report.h"

static uint32_t count_views(uint32_t mask)
{
    return mask ? __builtin_popcount(mask) : 1;
}

/* `view_mask` has the views of all its subpasses. */
static void note_pass(Device *device, VkRenderPass pass, uint32_t view_mask)
{
    if (count_views(view_mask) == 1)
        return;
    pthread_mutex_lock(&device->lock);
    map_add(&device->multiview_passes, 0, HANDLE(pass), (void *)(uintptr_t)view_mask);
    pthread_mutex_unlock(&device->lock);
}

static uint32_t views_of(Device *device, VkRenderPass pass)
{
    if (__atomic_load_n(&device->multiview_passes.count, __ATOMIC_RELAXED) == 0)
        return 1;
    pthread_mutex_lock(&device->lock);
    uint32_t mask = (uintptr_t)map_find(&device->multiview_passes, 0, HANDLE(pass));
    pthread_mutex_unlock(&device->lock);
    return count_views(mask);
}

VkResult hook_CreateRenderPass(VkDevice handle, const VkRenderPassCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkRenderPass *pass)
{
    Device *device = device_of(handle);
    VkResult result = device->CreateRenderPass(handle, info, allocator, pass);
    const VkRenderPassMultiviewCreateInfo *views =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
    uint32_t mask = 0;
    for (uint32_t index = 0; views && index < views->subpassCount; index++)
        mask |= views->pViewMasks[index];
    if (result == VK_SUCCESS)
        note_pass(device, *pass, mask);
    return result;
}

VkResult hook_CreateRenderPass2(VkDevice handle, const VkRenderPassCreateInfo2 *info,
                                const VkAllocationCallbacks *allocator, VkRenderPass *pass)
{
    Device *device = device_of(handle);
    VkResult result = device->CreateRenderPass2(handle, info, allocator, pass);
    uint32_t mask = 0;
    for (uint32_t index = 0; index < info->subpassCount; index++)
        mask |= info->pSubpasses[index].viewMask;
    if (result == VK_SUCCESS)
        note_pass(device, *pass, mask);
    return result;
}

void hook_DestroyRenderPass(VkDevice handle, VkRenderPass pass,
                            const VkAllocationCallbacks *allocator)
{
    Device *device = device_of(handle);
    report_gone(GPU_OBJECT_RENDER_PASS, HANDLE(pass));
    pthread_mutex_lock(&device->lock);
    map_remove(&device->multiview_passes, 0, HANDLE(pass));
    pthread_mutex_unlock(&device->lock);
    device->DestroyRenderPass(handle, pass, allocator);
}

void passes_begin_recording(Recording *recording, const VkCommandBufferInheritanceInfo *inherited)
{
    Device *device = recording->family->device;
    if (!inherited) {
        bool may_resume = device->has_dynamic_rendering &&
                          recording->family->properties.queueFlags & VK_QUEUE_GRAPHICS_BIT;
        recording->is_blank = may_resume && follows_actions;
        /* Then only its first pass shows that it does not come between the halves of one. */
        recording->is_suspended = may_resume && !follows_actions && device_suspends_passes(device);
        return;
    }
    const VkCommandBufferInheritanceRenderingInfo *rendering =
        chain_find(inherited->pNext, VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);
    recording->view_count = inherited->renderPass || !rendering
                                ? views_of(device, inherited->renderPass)
                                : count_views(rendering->viewMask);
    /* It could run twice in one pass, inside which no query can be reset. */
    recording->forbids_timestamps = recording->is_simultaneous;
}

/* A subpass that is made of secondaries may hold no other command. */
static void enter_subpass(Recording *recording, VkSubpassContents contents)
{
    if (recording)
        recording->forbids_timestamps = contents != VK_SUBPASS_CONTENTS_INLINE;
}

static void begin_pass(Device *device, VkCommandBuffer commands, const VkRenderPassBeginInfo *info,
                       VkSubpassContents contents)
{
    Recording *recording = recording_of(device, commands);
    if (!recording)
        return;
    recording_note_action(recording, commands);
    recording_mark_pass(recording, commands, info->renderPass, info->framebuffer);
    recording->view_count = views_of(device, info->renderPass);
    enter_subpass(recording, contents);
}

static void end_pass(Device *device, VkCommandBuffer commands)
{
    Recording *recording = recording_of(device, commands);
    if (!recording)
        return;
    recording->view_count = 1;
    recording->forbids_timestamps = false;
    recording->is_suspended = recording->will_suspend;
    recording->will_suspend = false;
    if (!recording->is_suspended)
        recording_mark(recording, commands, GPU_MARK_PASS_END, NULL);
}

void hook_CmdBeginRenderPass(VkCommandBuffer commands, const VkRenderPassBeginInfo *info,
                             VkSubpassContents contents)
{
    Device *device = device_of(commands);
    begin_pass(device, commands, info, contents);
    device->CmdBeginRenderPass(commands, info, contents);
}

void hook_CmdBeginRenderPass2(VkCommandBuffer commands, const VkRenderPassBeginInfo *info,
                              const VkSubpassBeginInfo *subpass)
{
    Device *device = device_of(commands);
    begin_pass(device, commands, info, subpass->contents);
    device->CmdBeginRenderPass2(commands, info, subpass);
}

void hook_CmdNextSubpass(VkCommandBuffer commands, VkSubpassContents contents)
{
    Device *device = device_of(commands);
    enter_subpass(recording_of(device, commands), contents);
    device->CmdNextSubpass(commands, contents);
}

void hook_CmdNextSubpass2(VkCommandBuffer commands, const VkSubpassBeginInfo *begin,
                          const VkSubpassEndInfo *end)
{
    Device *device = device_of(commands);
    enter_subpass(recording_of(device, commands), begin->contents);
    device->CmdNextSubpass2(commands, begin, end);
}

void hook_CmdEndRenderPass(VkCommandBuffer commands)
{
    Device *device = device_of(commands);
    device->CmdEndRenderPass(commands);
    end_pass(device, commands);
}

void hook_CmdEndRenderPass2(VkCommandBuffer commands, const VkSubpassEndInfo *end)
{
    Device *device = device_of(commands);
    device->CmdEndRenderPass2(commands, end);
    end_pass(device, commands);
}

/* The parts of a pass that is suspended and resumed make one region. */
void hook_CmdBeginRendering(VkCommandBuffer commands, const VkRenderingInfo *info)
{
    Device *device = device_of(commands);
    if (info->flags & (VK_RENDERING_SUSPENDING_BIT | VK_RENDERING_RESUMING_BIT))
        __atomic_store_n(&device->suspends_passes, true, __ATOMIC_RELAXED);
    Recording *recording = recording_of(device, commands);
    if (recording && !(info->flags & VK_RENDERING_RESUMING_BIT)) {
        recording_note_action(recording, commands);
        recording_mark_pass(recording, commands, VK_NULL_HANDLE, VK_NULL_HANDLE);
    }
    device->CmdBeginRendering(commands, info);
    if (!recording)
        return;
    recording->is_suspended = false;
    recording->view_count = count_views(info->viewMask);
    recording->will_suspend = info->flags & VK_RENDERING_SUSPENDING_BIT;
    recording->forbids_timestamps =
        info->flags & VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT;
    if (recording->is_blank) {
        recording->resumes = true;
        recording_settle(recording, commands, true);
    }
}

static void pause_if_suspending(const Device *device, VkCommandBuffer commands)
{
    Recording *recording = recording_of(device, commands);
    if (recording && recording->will_suspend)
        recording_pause(recording, commands);
}

void hook_CmdEndRendering(VkCommandBuffer commands)
{
    Device *device = device_of(commands);
    pause_if_suspending(device, commands);
    device->CmdEndRendering(commands);
    end_pass(device, commands);
}

void hook_CmdEndRendering2(VkCommandBuffer commands, const void *info)
{
    Device *device = device_of(commands);
    pause_if_suspending(device, commands);
    device->CmdEndRendering2(commands, info);
    end_pass(device, commands);
}

void hook_CmdEndRendering2EXT(VkCommandBuffer commands, const void *info)
{
    Device *device = device_of(commands);
    pause_if_suspending(device, commands);
    device->CmdEndRendering2EXT(commands, info);
    end_pass(device, commands);
}

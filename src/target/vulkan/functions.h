/* The Vulkan functions that the layer replaces, and those that it calls further down the chain.
 * A name stands for its KHR alias too. */
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vk_layer.h>

/* The installed headers may be older than these two. */
typedef void (*EndRendering2)(VkCommandBuffer commands, const void *info);
#define PFN_vkCmdEndRendering2 EndRendering2
#define PFN_vkCmdEndRendering2EXT EndRendering2

// clang-format off
#define INSTANCE_CALLS(X) \
    X(DestroyInstance) X(EnumerateDeviceExtensionProperties) X(GetPhysicalDeviceProperties) \
    X(GetPhysicalDeviceQueueFamilyProperties) X(GetPhysicalDeviceMemoryProperties) \
    X(GetPhysicalDeviceMemoryProperties2KHR) X(GetPhysicalDeviceCalibrateableTimeDomainsEXT)

/* These belong to an extension of the instance, and so may have to be looked up there. */
#define DEBUG_HOOKS(X) \
    X(SetDebugUtilsObjectNameEXT) \
    X(CmdBeginDebugUtilsLabelEXT) X(CmdEndDebugUtilsLabelEXT) X(CmdInsertDebugUtilsLabelEXT) \
    X(QueueBeginDebugUtilsLabelEXT) X(QueueEndDebugUtilsLabelEXT) X(QueueInsertDebugUtilsLabelEXT)

#define DEVICE_HOOKS(X) DEBUG_HOOKS(X) \
    X(DestroyDevice) X(GetDeviceQueue) X(GetDeviceQueue2) \
    X(QueueSubmit) X(QueueSubmit2) X(QueuePresentKHR) X(QueueWaitIdle) X(DeviceWaitIdle) \
    X(WaitForFences) X(GetFenceStatus) X(ResetFences) X(DestroyFence) \
    X(CreateSemaphore) X(WaitSemaphores) X(SignalSemaphore) X(DestroySemaphore) \
    X(GetSemaphoreCounterValue) X(QueueBindSparse) \
    X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(FreeCommandBuffers) \
    X(BeginCommandBuffer) X(EndCommandBuffer) X(CmdExecuteCommands) \
    X(CreateRenderPass) X(CreateRenderPass2) X(DestroyRenderPass) X(DestroyFramebuffer) \
    X(CmdBeginRenderPass) X(CmdBeginRenderPass2) X(CmdNextSubpass) X(CmdNextSubpass2) \
    X(CmdEndRenderPass) X(CmdEndRenderPass2) X(CmdBeginRendering) X(CmdEndRendering) \
    X(CmdEndRendering2) X(CmdEndRendering2EXT) \
    X(AllocateMemory) X(FreeMemory) X(DestroyBuffer) X(DestroyImage) \
    X(BindBufferMemory) X(BindBufferMemory2) X(BindImageMemory) X(BindImageMemory2)

#define DEVICE_CALLS(X) DEVICE_HOOKS(X) \
    X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults) X(ResetQueryPoolEXT) \
    X(CreateBuffer) X(MapMemory) X(GetCalibratedTimestampsEXT) \
    X(GetBufferMemoryRequirements) X(GetImageMemoryRequirements) X(GetImageMemoryRequirements2) \
    X(CmdWriteTimestamp) X(CmdResetQueryPool) X(CmdCopyQueryPoolResults) X(CmdCopyBuffer) \
    X(CmdFillBuffer) X(CmdPipelineBarrier) X(CreateFence)
// clang-format on

#define DECLARE_HOOK(name) typeof(*(PFN_vk##name)NULL) hook_##name;
DEVICE_HOOKS(DECLARE_HOOK)
DECLARE_HOOK(CreateDevice)

#define DECLARE_POINTER(name) PFN_vk##name name;

/* Opens a Vulkan device. The loader is found at run time, so the game needs none to start. */
#pragma once

#include <stdbool.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

// clang-format off
#define VULKAN_FUNCTIONS(X) \
    X(AllocateCommandBuffers) X(AllocateDescriptorSets) X(AllocateMemory) X(BeginCommandBuffer) \
    X(BindBufferMemory) X(BindImageMemory) X(CmdBeginRenderPass) X(CmdBindDescriptorSets) \
    X(CmdBindPipeline) X(CmdBindVertexBuffers) X(CmdClearAttachments) X(CmdDispatch) X(CmdDraw) \
    X(CmdEndRenderPass) X(CmdPipelineBarrier) X(CmdPushConstants) X(CreateBuffer) \
    X(CreateCommandPool) X(CreateComputePipelines) X(CreateDescriptorPool) \
    X(CreateDescriptorSetLayout) X(CreateDevice) X(CreateFence) X(CreateFramebuffer) \
    X(CreateGraphicsPipelines) X(CreateImage) X(CreateImageView) X(CreatePipelineLayout) \
    X(CreateRenderPass) X(CreateSemaphore) X(CreateShaderModule) X(DeviceWaitIdle) \
    X(EndCommandBuffer) X(EnumeratePhysicalDevices) X(GetBufferMemoryRequirements) \
    X(GetDeviceQueue) X(GetImageMemoryRequirements) X(GetPhysicalDeviceMemoryProperties) \
    X(GetPhysicalDeviceQueueFamilyProperties) X(MapMemory) X(QueueSubmit) X(ResetFences) \
    X(SetDebugUtilsObjectNameEXT) X(UpdateDescriptorSets) X(WaitForFences)
// clang-format on

#define INFO(Struct, TYPE, ...) (&(Struct){.sType = VK_STRUCTURE_TYPE_##TYPE, __VA_ARGS__})
#define CHECK(call) gpu_check(call, #call)

typedef struct GpuQueue {
    uint32_t family;
    VkQueue handle;
    VkCommandPool pool;
} GpuQueue;

typedef struct Gpu {
    VkPhysicalDevice physical;
    VkDevice device;
    GpuQueue graphics;
    GpuQueue compute; /* the same queue again, on a device that has only one */
#define VULKAN_POINTER(name) PFN_vk##name name;
    VULKAN_FUNCTIONS(VULKAN_POINTER)
} Gpu;

/* Returns false if there is no loader, or no driver for Vulkan 1.2. Any later failure ends the
 * game. */
bool gpu_open(Gpu *gpu);

void gpu_check(VkResult result, const char *call);
void gpu_name(const Gpu *gpu, VkObjectType type, const void *object, const char *name);
VkDeviceMemory gpu_allocate(const Gpu *gpu, const VkMemoryRequirements *needs,
                            VkMemoryPropertyFlags properties, const char *name);

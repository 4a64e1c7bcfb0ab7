/* Reports device memory, and the buffers and images that are placed in it. */
#include "target/common/frame_rules.h"
#include "target/vulkan/chain.h"
#include "target/vulkan/collector.h"
#include "target/vulkan/report.h"

#define CALLER __builtin_return_address(0)
#define LAYER_DEPTH_LIMIT 8

/* Returns how many. libc's backtrace would fault on a stack that was switched to by hand. */
static size_t find_stack(const void *caller, uint64_t addresses[GPU_STACK_LIMIT])
{
    uint64_t registers[FRAME_REGISTER_COUNT];
    frame_registers_here(registers);
    size_t count = 0;
    FrameRules rules = {0};
    for (int step = 0; count ? count < GPU_STACK_LIMIT : step < LAYER_DEPTH_LIMIT; step++) {
        if (!frame_rules_find(registers[FRAME_PC] - !rules.is_signal_frame, &rules) ||
            !frame_rules_apply(&rules, registers) || !registers[FRAME_PC])
            break;
        if (count || registers[FRAME_PC] == (uintptr_t)caller)
            addresses[count++] = registers[FRAME_PC];
    }
    return count;
}

/* The stack starts at `caller`, the return address of the layer's outermost frame. */
static void report_with_stack(const GpuObject *fact, size_t size_bytes, const void *caller)
{
    uint64_t addresses[GPU_STACK_LIMIT];
    size_t count = 0;
    if (report_state() & GPU_WANTS_MEMORY) {
        collector_start();
        count = find_stack(caller, addresses);
    }
    report_fact(fact, size_bytes, addresses, count * sizeof *addresses);
}

VkResult hook_AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
    const Device *device = device_of(handle);
    VkResult result = device->AllocateMemory(handle, info, allocator, memory);
    if (result != VK_SUCCESS || info->memoryTypeIndex >= device->memory.memoryTypeCount)
        return result;
    const VkMemoryType *type = &device->memory.memoryTypes[info->memoryTypeIndex];
    GpuAllocation fact = {.memory = about(GPU_ALLOCATION, GPU_OBJECT_MEMORY, HANDLE(*memory)),
                          .device = HANDLE(handle),
                          .size_bytes = info->allocationSize,
                          .heap = type->heapIndex,
                          .memory_type = info->memoryTypeIndex,
                          .property_flags = type->propertyFlags};
    report_with_stack(&fact.memory, sizeof fact, CALLER);
    return result;
}

static void place_buffer(const Device *device, const VkBindBufferMemoryInfo *info,
                         const void *caller)
{
    VkMemoryRequirements needs;
    device->GetBufferMemoryRequirements(device->handle, info->buffer, &needs);
    GpuResource fact = {about(GPU_RESOURCE, GPU_OBJECT_BUFFER, HANDLE(info->buffer)),
                        HANDLE(info->memory), info->memoryOffset, needs.size};
    report_with_stack(&fact.resource, sizeof fact, caller);
}

/* An image of a swapchain has no memory. One with disjoint planes is bound once for each. */
static void place_image(const Device *device, const VkBindImageMemoryInfo *info, const void *caller)
{
    if (!info->memory)
        return;
    const VkBindImagePlaneMemoryInfo *plane =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO);
    VkMemoryRequirements2 needs = {.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    if (plane) {
        VkImagePlaneMemoryRequirementsInfo aspect = {
            VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO, NULL, plane->planeAspect};
        VkImageMemoryRequirementsInfo2 question = {
            VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, &aspect, info->image};
        device->GetImageMemoryRequirements2(device->handle, &question, &needs);
    } else {
        device->GetImageMemoryRequirements(device->handle, info->image, &needs.memoryRequirements);
    }
    GpuResource fact = {about(GPU_RESOURCE, GPU_OBJECT_IMAGE, HANDLE(info->image)),
                        HANDLE(info->memory), info->memoryOffset, needs.memoryRequirements.size};
    report_with_stack(&fact.resource, sizeof fact, caller);
}

VkResult hook_BindBufferMemory(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory,
                               VkDeviceSize offset)
{
    const Device *device = device_of(handle);
    VkResult result = device->BindBufferMemory(handle, buffer, memory, offset);
    VkBindBufferMemoryInfo info = {.buffer = buffer, .memory = memory, .memoryOffset = offset};
    if (result == VK_SUCCESS)
        place_buffer(device, &info, CALLER);
    return result;
}

VkResult hook_BindBufferMemory2(VkDevice handle, uint32_t count,
                                const VkBindBufferMemoryInfo *infos)
{
    const Device *device = device_of(handle);
    VkResult result = device->BindBufferMemory2(handle, count, infos);
    for (uint32_t index = 0; result == VK_SUCCESS && index < count; index++)
        place_buffer(device, &infos[index], CALLER);
    return result;
}

VkResult hook_BindImageMemory(VkDevice handle, VkImage image, VkDeviceMemory memory,
                              VkDeviceSize offset)
{
    const Device *device = device_of(handle);
    VkResult result = device->BindImageMemory(handle, image, memory, offset);
    VkBindImageMemoryInfo info = {.image = image, .memory = memory, .memoryOffset = offset};
    if (result == VK_SUCCESS)
        place_image(device, &info, CALLER);
    return result;
}

VkResult hook_BindImageMemory2(VkDevice handle, uint32_t count, const VkBindImageMemoryInfo *infos)
{
    const Device *device = device_of(handle);
    VkResult result = device->BindImageMemory2(handle, count, infos);
    for (uint32_t index = 0; result == VK_SUCCESS && index < count; index++)
        place_image(device, &infos[index], CALLER);
    return result;
}

DESTROY_HOOK(FreeMemory, VkDeviceMemory, GPU_OBJECT_MEMORY)
DESTROY_HOOK(DestroyBuffer, VkBuffer, GPU_OBJECT_BUFFER)
DESTROY_HOOK(DestroyImage, VkImage, GPU_OBJECT_IMAGE)

#include "target/vulkan/labels.h"

#include <stdlib.h>
#include <string.h>

#include "target/vulkan/commands.h"
#include "target/vulkan/report.h"

/* A queue's label needs no timestamp: it holds the batches submitted while it is open. */
static void mark_queue(VkQueue queue, GpuMarkKind kind, const GpuLabel *label)
{
    GpuMark message = {about(GPU_QUEUE_MARK, GPU_OBJECT_QUEUE, HANDLE(queue)), kind, GPU_NO_TICKS};
    if (!wants_timing())
        return;
    uint64_t usual[64];
    size_t count = label ? bridge->encode(label, usual, COUNT_OF(usual)) : 0;
    if (count <= COUNT_OF(usual)) {
        bridge->send(&message, sizeof message, usual, count * sizeof *usual);
        return;
    }
    uint64_t *words = malloc(count * sizeof *words); /* the stack may be a fiber's */
    if (words && bridge->encode(label, words, count) <= count)
        bridge->send(&message, sizeof message, words, count * sizeof *words);
    free(words);
}

void labels_mark(void *context, GpuMarkKind kind, const GpuLabel *label)
{
    const GpuLabel *name = kind == GPU_MARK_END ? NULL : label;
    if (label->flags & TICKSCOPE_ON_QUEUE) {
        mark_queue(context, kind, name);
        return;
    }
    Recording *recording = commands_recording(context);
    if (recording)
        recording_mark(recording, context, kind, name);
}

/* All zeros means that it has no colour. */
static GpuLabel label_of(const VkDebugUtilsLabelEXT *label)
{
    uint32_t color = 0;
    for (int channel = 0; channel < 3; channel++) {
        float value = label->color[channel];
        color = color << 8 | (value >= 1 ? 255 : value > 0 ? (uint32_t)(value * 255 + 0.5F) : 0);
    }
    bool has_color = color || label->color[3] > 0;
    return (GpuLabel){.color = has_color ? 0xff000000 | color : 0, .format = label->pLabelName};
}

static void mark_commands(const Device *device, VkCommandBuffer commands, GpuMarkKind kind,
                          const VkDebugUtilsLabelEXT *given)
{
    Recording *recording = recording_of(device, commands);
    if (!recording)
        return;
    GpuLabel label = given ? label_of(given) : (GpuLabel){0};
    recording_mark(recording, commands, kind, given ? &label : NULL);
}

/* The layers and the driver below need not know the extension. */
void hook_CmdBeginDebugUtilsLabelEXT(VkCommandBuffer commands, const VkDebugUtilsLabelEXT *label)
{
    const Device *device = device_of(commands);
    mark_commands(device, commands, GPU_MARK_BEGIN, label);
    if (device->CmdBeginDebugUtilsLabelEXT)
        device->CmdBeginDebugUtilsLabelEXT(commands, label);
}

void hook_CmdInsertDebugUtilsLabelEXT(VkCommandBuffer commands, const VkDebugUtilsLabelEXT *label)
{
    const Device *device = device_of(commands);
    mark_commands(device, commands, GPU_MARK_INSTANT, label);
    if (device->CmdInsertDebugUtilsLabelEXT)
        device->CmdInsertDebugUtilsLabelEXT(commands, label);
}

void hook_CmdEndDebugUtilsLabelEXT(VkCommandBuffer commands)
{
    const Device *device = device_of(commands);
    mark_commands(device, commands, GPU_MARK_END, NULL);
    if (device->CmdEndDebugUtilsLabelEXT)
        device->CmdEndDebugUtilsLabelEXT(commands);
}

void hook_QueueBeginDebugUtilsLabelEXT(VkQueue queue, const VkDebugUtilsLabelEXT *given)
{
    const Device *device = device_of(queue);
    GpuLabel label = label_of(given);
    mark_queue(queue, GPU_MARK_BEGIN, &label);
    if (device->QueueBeginDebugUtilsLabelEXT)
        device->QueueBeginDebugUtilsLabelEXT(queue, given);
}

void hook_QueueInsertDebugUtilsLabelEXT(VkQueue queue, const VkDebugUtilsLabelEXT *given)
{
    const Device *device = device_of(queue);
    GpuLabel label = label_of(given);
    mark_queue(queue, GPU_MARK_INSTANT, &label);
    if (device->QueueInsertDebugUtilsLabelEXT)
        device->QueueInsertDebugUtilsLabelEXT(queue, given);
}

void hook_QueueEndDebugUtilsLabelEXT(VkQueue queue)
{
    const Device *device = device_of(queue);
    mark_queue(queue, GPU_MARK_END, NULL);
    if (device->QueueEndDebugUtilsLabelEXT)
        device->QueueEndDebugUtilsLabelEXT(queue);
}

/* Only those whose end the layer sees, so that names cannot pile up. */
static const VkObjectType named_types[GPU_OBJECT_KIND_COUNT] = {
    [GPU_OBJECT_FENCE] = VK_OBJECT_TYPE_FENCE,
    [GPU_OBJECT_SEMAPHORE] = VK_OBJECT_TYPE_SEMAPHORE,
    [GPU_OBJECT_QUEUE] = VK_OBJECT_TYPE_QUEUE,
    [GPU_OBJECT_COMMAND_BUFFER] = VK_OBJECT_TYPE_COMMAND_BUFFER,
    [GPU_OBJECT_MEMORY] = VK_OBJECT_TYPE_DEVICE_MEMORY,
    [GPU_OBJECT_BUFFER] = VK_OBJECT_TYPE_BUFFER,
    [GPU_OBJECT_IMAGE] = VK_OBJECT_TYPE_IMAGE,
    [GPU_OBJECT_RENDER_PASS] = VK_OBJECT_TYPE_RENDER_PASS,
    [GPU_OBJECT_FRAMEBUFFER] = VK_OBJECT_TYPE_FRAMEBUFFER};

static void report_name(GpuObjectKind kind, uint64_t handle, const char *name)
{
    GpuName fact = {.object = about(GPU_NAME, kind, handle)};
    size_t length = strnlen(name, sizeof fact.name - 1);
    while (length > 0 && (name[length] & 0xc0) == 0x80)
        length--;
    memcpy(fact.name, name, length);
    report_fact(&fact.object, sizeof fact.object + (length / 8 + 1) * 8, NULL, 0);
}

VkResult hook_SetDebugUtilsObjectNameEXT(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT *info)
{
    const Device *device = device_of(handle);
    for (GpuObjectKind kind = 0; kind < GPU_OBJECT_KIND_COUNT; kind++) {
        if (named_types[kind] && named_types[kind] == info->objectType)
            report_name(kind, info->objectHandle, info->pObjectName ? info->pObjectName : "");
    }
    return device->SetDebugUtilsObjectNameEXT ? device->SetDebugUtilsObjectNameEXT(handle, info)
                                              : VK_SUCCESS;
}

DESTROY_HOOK(DestroyFramebuffer, VkFramebuffer, GPU_OBJECT_FRAMEBUFFER)

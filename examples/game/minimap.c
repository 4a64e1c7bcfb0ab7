#include "game/minimap.h"

#include "common/colors.h"
#include "game/minimap_pipelines.h"

#define FRAMES_IN_FLIGHT 2
#define SPARK_COUNT 1024
#define SPARKS_PER_GROUP 64

typedef struct Point {
    float x, y, size, brightness;
} Point;

/* What one frame in flight has to itself. */
typedef struct Slot {
    VkBuffer balls;
    Point *ball_points;
    VkBuffer sparks;
    VkDescriptorSet sparks_set;
    VkCommandBuffer moving;
    VkCommandBuffer base;
    VkCommandBuffer overlay;
    VkFence drawn;
} Slot;

struct Minimap {
    Gpu gpu;
    Pipelines pipelines;
    Slot slots[FRAMES_IN_FLIGHT];
    VkSemaphore sparks_moved; /* counts frames */
    uint64_t frame_count;
};

/* In C++, PIXBeginEvent(commands, color, format, number) does the same. */
static void begin_label(VkCommandBuffer commands, uint32_t color, const char *format, int number)
{
    tickscope_gpu_begin(commands, &tickscope_this_module, TICKSCOPE_UTF8, color, format,
                        TICKSCOPE_TYPE_INT32, &(uint64_t){number});
}

static void end_label(VkCommandBuffer commands)
{
    tickscope_gpu_end(commands, 0);
}

static VkDeviceMemory make_buffer(const Gpu *gpu, VkBuffer *buffer, int point_count,
                                  VkMemoryPropertyFlags properties, const char *name)
{
    uint32_t families[] = {gpu->graphics.family, gpu->compute.family};
    bool is_shared = families[0] != families[1];
    CHECK(gpu->CreateBuffer(
        gpu->device,
        INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = point_count * sizeof(Point),
             .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
             .sharingMode = is_shared ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
             .queueFamilyIndexCount = 2, .pQueueFamilyIndices = families),
        NULL, buffer));
    gpu_name(gpu, VK_OBJECT_TYPE_BUFFER, *buffer, name);
    VkMemoryRequirements needs;
    gpu->GetBufferMemoryRequirements(gpu->device, *buffer, &needs);
    VkDeviceMemory memory = gpu_allocate(gpu, &needs, properties, "Vertices");
    CHECK(gpu->BindBufferMemory(gpu->device, *buffer, memory, 0));
    return memory;
}

static VkDescriptorSet describe_sparks(const Minimap *minimap, VkBuffer sparks)
{
    const Gpu *gpu = &minimap->gpu;
    VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    CHECK(gpu->CreateDescriptorPool(gpu->device,
                                    INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO,
                                         .maxSets = 1, .poolSizeCount = 1,
                                         .pPoolSizes = &(VkDescriptorPoolSize){type, 1}),
                                    NULL, &pool));
    CHECK(gpu->AllocateDescriptorSets(
        gpu->device,
        INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool,
             .descriptorSetCount = 1, .pSetLayouts = &minimap->pipelines.set_layout),
        &set));
    gpu->UpdateDescriptorSets(
        gpu->device, 1,
        INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1,
             .descriptorType = type,
             .pBufferInfo = &(VkDescriptorBufferInfo){sparks, 0, VK_WHOLE_SIZE}),
        0, NULL);
    return set;
}

static VkCommandBuffer make_commands(const Gpu *gpu, const GpuQueue *queue, const char *name)
{
    VkCommandBuffer commands;
    CHECK(
        gpu->AllocateCommandBuffers(gpu->device,
                                    INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = queue->pool, .commandBufferCount = 1),
                                    &commands));
    gpu_name(gpu, VK_OBJECT_TYPE_COMMAND_BUFFER, commands, name);
    return commands;
}

static void slot_init(Slot *slot, const Minimap *minimap)
{
    const Gpu *gpu = &minimap->gpu;
    VkDeviceMemory memory = make_buffer(
        gpu, &slot->balls, BALL_COUNT,
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, "Balls");
    CHECK(gpu->MapMemory(gpu->device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&slot->ball_points));
    make_buffer(gpu, &slot->sparks, SPARK_COUNT, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, "Sparks");
    slot->sparks_set = describe_sparks(minimap, slot->sparks);
    slot->moving = make_commands(gpu, &gpu->compute, "Particles");
    slot->base = make_commands(gpu, &gpu->graphics, "Base");
    slot->overlay = make_commands(gpu, &gpu->graphics, "Overlay");
    CHECK(gpu->CreateFence(
        gpu->device,
        INFO(VkFenceCreateInfo, FENCE_CREATE_INFO, .flags = VK_FENCE_CREATE_SIGNALED_BIT), NULL,
        &slot->drawn));
    gpu_name(gpu, VK_OBJECT_TYPE_FENCE, slot->drawn, "Minimap drawn");
}

Minimap *minimap_open(const Physics *physics)
{
    static Minimap minimap;
    const Gpu *gpu = &minimap.gpu;
    if (!gpu_open(&minimap.gpu))
        return NULL;
    pipelines_init(&minimap.pipelines, gpu);
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        slot_init(&minimap.slots[i], &minimap);
    const VkSemaphoreTypeCreateInfo *type =
        INFO(VkSemaphoreTypeCreateInfo, SEMAPHORE_TYPE_CREATE_INFO,
             .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE);
    CHECK(gpu->CreateSemaphore(gpu->device,
                               INFO(VkSemaphoreCreateInfo, SEMAPHORE_CREATE_INFO, .pNext = type),
                               NULL, &minimap.sparks_moved));
    gpu_name(gpu, VK_OBJECT_TYPE_SEMAPHORE, minimap.sparks_moved, "Sparks moved");

    /* Some drivers compile a shader only when it is first used, which must not be in a frame. */
    minimap_draw(&minimap, physics, 0);
    minimap_finish(&minimap);
    return &minimap;
}

static void begin_commands(const Gpu *gpu, VkCommandBuffer commands)
{
    CHECK(gpu->BeginCommandBuffer(commands,
                                  INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)));
}

static void record_moving(const Minimap *minimap, const Slot *slot, float time)
{
    const Gpu *gpu = &minimap->gpu;
    const Pipelines *pipelines = &minimap->pipelines;
    VkCommandBuffer commands = slot->moving;
    begin_commands(gpu, commands);
    begin_label(commands, COLOR_PHYSICS, "Move %d sparks", SPARK_COUNT);
    gpu->CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines->sparks);
    gpu->CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines->layout, 0, 1,
                               &slot->sparks_set, 0, NULL);
    gpu->CmdPushConstants(commands, pipelines->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof time,
                          &time);
    gpu->CmdDispatch(commands, SPARK_COUNT / SPARKS_PER_GROUP, 1, 1);
    end_label(commands);
    CHECK(gpu->EndCommandBuffer(commands));
}

/* The last frame's picture is thrown away. */
static void discard_picture(const Minimap *minimap, VkCommandBuffer commands)
{
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
    VkAccessFlags access = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT;
    minimap->gpu.CmdPipelineBarrier(
        commands, stage, stage, 0, 0, NULL, 0, NULL, 1,
        INFO(VkImageMemoryBarrier, IMAGE_MEMORY_BARRIER, .srcAccessMask = access,
             .dstAccessMask = access | VK_ACCESS_COLOR_ATTACHMENT_READ_BIT,
             .newLayout = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
             .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
             .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED, .image = minimap->pipelines.picture,
             .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}));
}

static void record_drawing(const Minimap *minimap, const Slot *slot, bool is_base)
{
    const Gpu *gpu = &minimap->gpu;
    const Pipelines *pipelines = &minimap->pipelines;
    VkCommandBuffer commands = is_base ? slot->base : slot->overlay;
    VkRect2D area = {.extent = {MINIMAP_SIDE, MINIMAP_SIDE}};
    int count = is_base ? BALL_COUNT : SPARK_COUNT;
    begin_commands(gpu, commands);
    begin_label(commands, is_base ? COLOR_RENDER : COLOR_STREAMING,
                is_base ? "Map %d balls" : "Map %d sparks", count);
    if (is_base)
        discard_picture(minimap, commands);
    gpu->CmdBeginRenderPass(commands,
                            INFO(VkRenderPassBeginInfo, RENDER_PASS_BEGIN_INFO,
                                 .renderPass = pipelines->pass,
                                 .framebuffer = pipelines->framebuffer, .renderArea = area),
                            VK_SUBPASS_CONTENTS_INLINE);
    if (is_base)
        gpu->CmdClearAttachments(commands, 1,
                                 &(VkClearAttachment){.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT}, 1,
                                 &(VkClearRect){area, 0, 1});
    gpu->CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipelines->points);
    gpu->CmdBindVertexBuffers(commands, 0, 1, is_base ? &slot->balls : &slot->sparks,
                              &(VkDeviceSize){0});
    gpu->CmdDraw(commands, count, 1, 0, 0);
    gpu->CmdEndRenderPass(commands);
    end_label(commands);
    CHECK(gpu->EndCommandBuffer(commands));
}

static void submit(const Minimap *minimap, const Slot *slot)
{
    const Gpu *gpu = &minimap->gpu;
    VkTimelineSemaphoreSubmitInfo signal =
        *INFO(VkTimelineSemaphoreSubmitInfo, TIMELINE_SEMAPHORE_SUBMIT_INFO,
              .signalSemaphoreValueCount = 1, .pSignalSemaphoreValues = &minimap->frame_count);
    VkTimelineSemaphoreSubmitInfo wait =
        *INFO(VkTimelineSemaphoreSubmitInfo, TIMELINE_SEMAPHORE_SUBMIT_INFO,
              .waitSemaphoreValueCount = 1, .pWaitSemaphoreValues = &minimap->frame_count);
    PIXBeginEvent(COLOR_RENDER_JOB, "Submit");
    CHECK(gpu->QueueSubmit(gpu->compute.handle, 1,
                           INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1,
                                .pCommandBuffers = &slot->moving, .pNext = &signal,
                                .signalSemaphoreCount = 1,
                                .pSignalSemaphores = &minimap->sparks_moved),
                           VK_NULL_HANDLE));
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_VERTEX_INPUT_BIT;
    const VkSubmitInfo batches[] = {
        *INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &slot->base),
        *INFO(VkSubmitInfo, SUBMIT_INFO, .pNext = &wait, .waitSemaphoreCount = 1,
              .pWaitSemaphores = &minimap->sparks_moved, .pWaitDstStageMask = &stage,
              .commandBufferCount = 1, .pCommandBuffers = &slot->overlay)};
    CHECK(gpu->QueueSubmit(gpu->graphics.handle, 2, batches, slot->drawn));
    PIXEndEvent();
}

void minimap_draw(Minimap *minimap, const Physics *physics, float time)
{
    const Gpu *gpu = &minimap->gpu;
    const Slot *slot = &minimap->slots[minimap->frame_count++ % FRAMES_IN_FLIGHT];
    PIXBeginEvent(COLOR_RENDER, "Minimap");
    PIXBeginEvent(COLOR_WAIT, "Wait for the GPU");
    CHECK(gpu->WaitForFences(gpu->device, 1, &slot->drawn, true, UINT64_MAX));
    CHECK(gpu->ResetFences(gpu->device, 1, &slot->drawn));
    PIXEndEvent();
    for (int i = 0; i < BALL_COUNT; i++) {
        Vector place = physics->balls[i].position;
        slot->ball_points[i] =
            (Point){2 * place.x / ARENA_SIDE - 1, 2 * place.z / ARENA_SIDE - 1, 1, 0.5F};
    }
    record_moving(minimap, slot, time);
    record_drawing(minimap, slot, true);
    record_drawing(minimap, slot, false);
    submit(minimap, slot);
    PIXEndEvent();
}

void minimap_finish(Minimap *minimap)
{
    CHECK(minimap->gpu.DeviceWaitIdle(minimap->gpu.device));
}

#include "game/minimap_pipelines.h"

#include <stddef.h>

#include "points_frag.h"
#include "points_vert.h"
#include "sparks_comp.h"

#define FORMAT VK_FORMAT_R8G8B8A8_UNORM

static VkImageView make_picture(Pipelines *pipelines, const Gpu *gpu)
{
    CHECK(gpu->CreateImage(gpu->device,
                           INFO(VkImageCreateInfo, IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D,
                                .format = FORMAT, .extent = {MINIMAP_SIDE, MINIMAP_SIDE, 1},
                                .mipLevels = 1, .arrayLayers = 1, .samples = VK_SAMPLE_COUNT_1_BIT,
                                .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT),
                           NULL, &pipelines->picture));
    gpu_name(gpu, VK_OBJECT_TYPE_IMAGE, pipelines->picture, "Minimap");
    VkMemoryRequirements needs;
    gpu->GetImageMemoryRequirements(gpu->device, pipelines->picture, &needs);
    VkDeviceMemory memory =
        gpu_allocate(gpu, &needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, "Render targets");
    CHECK(gpu->BindImageMemory(gpu->device, pipelines->picture, memory, 0));
    VkImageView view;
    CHECK(gpu->CreateImageView(gpu->device,
                               INFO(VkImageViewCreateInfo, IMAGE_VIEW_CREATE_INFO,
                                    .image = pipelines->picture, .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                    .format = FORMAT,
                                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}),
                               NULL, &view));
    return view;
}

/* It draws over what is there, after any earlier pass. */
static void make_pass(Pipelines *pipelines, const Gpu *gpu, VkImageView view)
{
    VkImageLayout layout = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
    VkAccessFlags access =
        VK_ACCESS_COLOR_ATTACHMENT_READ_BIT | VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT;
    VkAttachmentDescription attachment = {.format = FORMAT,
                                          .samples = VK_SAMPLE_COUNT_1_BIT,
                                          .initialLayout = layout,
                                          .finalLayout = layout};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1,
                                    .pColorAttachments = &(VkAttachmentReference){0, layout}};
    VkSubpassDependency order = {VK_SUBPASS_EXTERNAL, 0, stage, stage, access, access, 0};
    CHECK(gpu->CreateRenderPass(gpu->device,
                                INFO(VkRenderPassCreateInfo, RENDER_PASS_CREATE_INFO,
                                     .attachmentCount = 1, .pAttachments = &attachment,
                                     .subpassCount = 1, .pSubpasses = &subpass,
                                     .dependencyCount = 1, .pDependencies = &order),
                                NULL, &pipelines->pass));
    gpu_name(gpu, VK_OBJECT_TYPE_RENDER_PASS, pipelines->pass, "Minimap pass");
    CHECK(gpu->CreateFramebuffer(gpu->device,
                                 INFO(VkFramebufferCreateInfo, FRAMEBUFFER_CREATE_INFO,
                                      .renderPass = pipelines->pass, .attachmentCount = 1,
                                      .pAttachments = &view, .width = MINIMAP_SIDE,
                                      .height = MINIMAP_SIDE, .layers = 1),
                                 NULL, &pipelines->framebuffer));
}

static void make_layout(Pipelines *pipelines, const Gpu *gpu)
{
    VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                            VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkPushConstantRange time = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(float)};
    CHECK(gpu->CreateDescriptorSetLayout(gpu->device,
                                         INFO(VkDescriptorSetLayoutCreateInfo,
                                              DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1,
                                              .pBindings = &binding),
                                         NULL, &pipelines->set_layout));
    CHECK(gpu->CreatePipelineLayout(gpu->device,
                                    INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1, .pSetLayouts = &pipelines->set_layout,
                                         .pushConstantRangeCount = 1, .pPushConstantRanges = &time),
                                    NULL, &pipelines->layout));
}

static VkPipelineShaderStageCreateInfo make_stage(const Gpu *gpu, VkShaderStageFlagBits stage,
                                                  const uint32_t *code, size_t size_bytes)
{
    VkShaderModule shader;
    CHECK(gpu->CreateShaderModule(gpu->device,
                                  INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO,
                                       .codeSize = size_bytes, .pCode = code),
                                  NULL, &shader));
    return *INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = stage,
                 .module = shader, .pName = "main");
}

#define STATE(Name, NAME, ...)                                                                     \
    .p##Name##State =                                                                              \
        INFO(VkPipeline##Name##StateCreateInfo, PIPELINE_##NAME##_STATE_CREATE_INFO, __VA_ARGS__)

static void make_points_pipeline(Pipelines *pipelines, const Gpu *gpu)
{
    const VkPipelineShaderStageCreateInfo stages[] = {
        make_stage(gpu, VK_SHADER_STAGE_VERTEX_BIT, points_vert, sizeof points_vert),
        make_stage(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, points_frag, sizeof points_frag)};
    VkVertexInputBindingDescription binding = {.stride = sizeof(float[4])};
    VkVertexInputAttributeDescription point = {.format = VK_FORMAT_R32G32B32A32_SFLOAT};
    VkViewport viewport = {.width = MINIMAP_SIDE, .height = MINIMAP_SIDE, .maxDepth = 1};
    VkRect2D scissor = {.extent = {MINIMAP_SIDE, MINIMAP_SIDE}};
    const VkGraphicsPipelineCreateInfo *info =
        INFO(VkGraphicsPipelineCreateInfo, GRAPHICS_PIPELINE_CREATE_INFO, .stageCount = 2,
             .pStages = stages,
             STATE(VertexInput, VERTEX_INPUT, .vertexBindingDescriptionCount = 1,
                   .pVertexBindingDescriptions = &binding, .vertexAttributeDescriptionCount = 1,
                   .pVertexAttributeDescriptions = &point),
             STATE(InputAssembly, INPUT_ASSEMBLY, .topology = VK_PRIMITIVE_TOPOLOGY_POINT_LIST),
             STATE(Viewport, VIEWPORT, .viewportCount = 1, .pViewports = &viewport,
                   .scissorCount = 1, .pScissors = &scissor),
             STATE(Rasterization, RASTERIZATION, .lineWidth = 1),
             STATE(Multisample, MULTISAMPLE, .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT),
             STATE(ColorBlend, COLOR_BLEND, .attachmentCount = 1,
                   .pAttachments = &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 15}),
             .layout = pipelines->layout, .renderPass = pipelines->pass);
    CHECK(gpu->CreateGraphicsPipelines(gpu->device, NULL, 1, info, NULL, &pipelines->points));
}

void pipelines_init(Pipelines *pipelines, const Gpu *gpu)
{
    make_pass(pipelines, gpu, make_picture(pipelines, gpu));
    make_layout(pipelines, gpu);
    make_points_pipeline(pipelines, gpu);
    const VkComputePipelineCreateInfo *info = INFO(
        VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .layout = pipelines->layout,
        .stage = make_stage(gpu, VK_SHADER_STAGE_COMPUTE_BIT, sparks_comp, sizeof sparks_comp));
    CHECK(gpu->CreateComputePipelines(gpu->device, NULL, 1, info, NULL, &pipelines->sparks));
}

/* What the minimap makes once: its picture, its render pass and its two pipelines. */
#pragma once

#include "game/gpu.h"

#define MINIMAP_SIDE 64

typedef struct Pipelines {
    VkImage picture;
    VkRenderPass pass;
    VkFramebuffer framebuffer;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline points;
    VkPipeline sparks;
} Pipelines;

void pipelines_init(Pipelines *pipelines, const Gpu *gpu);

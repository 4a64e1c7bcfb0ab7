#include "target/vulkan/family.h"

#include <stdlib.h>

#include "target/vulkan/report.h"

#define SLAB_PAGES 32
#define SLAB_SLOTS (SLAB_PAGES * PAGE_SLOTS)

typedef struct Slab {
    VkQueryPool queries;
    VkBuffer buffer;
    VkDeviceMemory memory;
    struct Slab *next;
    Page pages[SLAB_PAGES];
} Slab;

/* Vulkan promises a coherent type. One that is cached too is far quicker to read. */
static uint32_t choose_memory_type(const Device *device, uint32_t allowed)
{
    VkMemoryPropertyFlags needed =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t chosen = UINT32_MAX;
    for (uint32_t type = 0; type < device->memory.memoryTypeCount; type++) {
        VkMemoryPropertyFlags flags = device->memory.memoryTypes[type].propertyFlags;
        if (!(allowed >> type & 1))
            continue;
        if (flags == (needed | VK_MEMORY_PROPERTY_HOST_CACHED_BIT))
            return type;
        if ((flags & needed) == needed && chosen == UINT32_MAX)
            chosen = type;
    }
    return chosen;
}

static uint64_t *map_words(const Device *device, Slab *slab)
{
    VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = (VkDeviceSize)SLAB_SLOTS * sizeof(uint64_t),
                                 .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                          VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    if (device->CreateBuffer(device->handle, &buffer, NULL, &slab->buffer) != VK_SUCCESS) {
        slab->buffer = VK_NULL_HANDLE;
        return NULL;
    }
    VkMemoryRequirements needs;
    device->GetBufferMemoryRequirements(device->handle, slab->buffer, &needs);
    VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                   .allocationSize = needs.size,
                                   .memoryTypeIndex =
                                       choose_memory_type(device, needs.memoryTypeBits)};
    if (memory.memoryTypeIndex == UINT32_MAX ||
        device->AllocateMemory(device->handle, &memory, NULL, &slab->memory) != VK_SUCCESS) {
        slab->memory = VK_NULL_HANDLE;
        return NULL;
    }
    void *words;
    bool mapped =
        device->BindBufferMemory(device->handle, slab->buffer, slab->memory, 0) == VK_SUCCESS &&
        device->MapMemory(device->handle, slab->memory, 0, VK_WHOLE_SIZE, 0, &words) == VK_SUCCESS;
    return mapped ? words : NULL;
}

static void slab_free(const Device *device, Slab *slab)
{
    device->DestroyQueryPool(device->handle, slab->queries, NULL);
    device->DestroyBuffer(device->handle, slab->buffer, NULL);
    device->FreeMemory(device->handle, slab->memory, NULL);
    free(slab);
}

static void add_slab(Family *family)
{
    const Device *device = family->device;
    Slab *slab = calloc(1, sizeof *slab);
    if (!slab)
        return;
    VkQueryPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = SLAB_SLOTS};
    uint64_t *words = map_words(device, slab);
    if (!words ||
        device->CreateQueryPool(device->handle, &pool, NULL, &slab->queries) != VK_SUCCESS) {
        slab->queries = VK_NULL_HANDLE;
        slab_free(device, slab);
        return;
    }
    for (uint32_t index = SLAB_PAGES; index-- > 0;) {
        uint32_t first = index * PAGE_SLOTS;
        slab->pages[index] =
            (Page){slab->queries, slab->buffer, first, words + first, family->free_pages};
        family->free_pages = &slab->pages[index];
    }
    slab->next = family->slabs;
    family->slabs = slab;
}

Page *family_take_page(Family *family)
{
    if (!family->free_pages)
        add_slab(family);
    Page *page = family->free_pages;
    if (!page) {
        report_trouble(family->device, GPU_TROUBLE_NO_MEMORY);
        return NULL;
    }
    family->free_pages = page->next;
    page->next = NULL;
    return page;
}

void family_return_pages(Family *family, Page *pages)
{
    while (pages) {
        Page *page = pages;
        pages = page->next;
        page->next = family->free_pages;
        family->free_pages = page;
    }
}

VkCommandBuffer family_new_commands(Family *family)
{
    const Device *device = family->device;
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = family->index};
    if (!family->pool &&
        device->CreateCommandPool(device->handle, &pool, NULL, &family->pool) != VK_SUCCESS)
        family->pool = VK_NULL_HANDLE;
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = family->pool,
                                        .commandBufferCount = 1};
    VkCommandBuffer commands;
    if (family->pool &&
        device->AllocateCommandBuffers(device->handle, &info, &commands) == VK_SUCCESS &&
        device->set_loader_data(device->handle, commands) == VK_SUCCESS)
        return commands;
    report_trouble(device, GPU_TROUBLE_NO_MEMORY);
    return VK_NULL_HANDLE;
}

bool family_begin_commands(const Family *family, VkCommandBuffer commands)
{
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    return commands && family->device->BeginCommandBuffer(commands, &info) == VK_SUCCESS;
}

void family_free_all(Family *family)
{
    const Device *device = family->device;
    if (family->pool)
        device->DestroyCommandPool(device->handle, family->pool, NULL);
    while (family->slabs) {
        Slab *slab = family->slabs;
        family->slabs = slab->next;
        slab_free(device, slab);
    }
}

void page_copy_timestamps(const Device *device, VkCommandBuffer commands, const Page *from,
                          uint32_t from_slot, uint32_t count, const Page *to, uint32_t to_slot)
{
    device->CmdCopyQueryPoolResults(commands, from->queries, from->first + from_slot, count,
                                    to->buffer, page_offset(to, to_slot), sizeof *to->words,
                                    VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
}

void order_copies(const Device *device, VkCommandBuffer commands)
{
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT |
                                                VK_ACCESS_TRANSFER_WRITE_BIT |
                                                VK_ACCESS_HOST_READ_BIT};
    device->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                               VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                               &barrier, 0, NULL, 0, NULL);
}

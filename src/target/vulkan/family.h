/* What the layer allocates from the driver: queries, mapped memory and command buffers. All of it
 * belongs to a queue family, is used again, and lasts as long as the device. Unless they record a
 * command, these functions need the device's lock. */
#pragma once

#include "target/vulkan/layer.h"

#define PAGE_SLOTS 64

/* Each slot is a timestamp query, and a word that the host and the GPU can both reach. */
typedef struct Page {
    VkQueryPool queries;
    VkBuffer buffer;
    uint32_t first; /* the place of slot 0, in the pool and among the buffer's words */
    uint64_t *words;
    struct Page *next;
} Page;

/* These two report it if they fail. */
Page *family_take_page(Family *family);
VkCommandBuffer family_new_commands(Family *family);

/* Takes back a whole list. */
void family_return_pages(Family *family, Page *pages);

/* Begins one of the layer's command buffers. None is for simultaneous use, which would keep a
 * driver from chaining it to the title's. */
bool family_begin_commands(const Family *family, VkCommandBuffer commands);

void family_free_all(Family *family);

static inline VkDeviceSize page_offset(const Page *page, uint32_t slot)
{
    return (VkDeviceSize)(page->first + slot) * sizeof *page->words;
}

/* The time at which all earlier commands are complete, and any semaphore has been waited for. */
static inline void page_write_timestamp(const Device *device, VkCommandBuffer commands,
                                        const Page *page, uint32_t slot)
{
    device->CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, page->queries,
                              page->first + slot);
}

void page_copy_timestamps(const Device *device, VkCommandBuffer commands, const Page *from,
                          uint32_t from_slot, uint32_t count, const Page *to, uint32_t to_slot);

/* Orders the copies so far before later ones, and before the host's reads. */
void order_copies(const Device *device, VkCommandBuffer commands);

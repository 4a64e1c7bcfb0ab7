/* A bracket is the pair of command buffers that the layer puts around a batch. Each is recorded
 * once, and serves one batch at a time. */
#pragma once

#include "target/vulkan/recording.h"

typedef struct Bracket {
    VkCommandBuffer begin;
    VkCommandBuffer end;
    Page *page;
    uint32_t slot; /* the first of three: the begin, the end, and the flag that says it is done */
    uint64_t serial;
    Resolve *resolves; /* in the order of their command buffers */
    struct Bracket *next;
} Bracket;

/* With the device's lock: returns a bracket that is now the queue's newest in flight, or NULL. */
Bracket *bracket_take(Queue *queue);

/* Takes back the brackets from that serial number on, whose submit has failed. */
void brackets_cancel(Queue *queue, uint64_t first_serial);

/* Reports the batches that are complete. It never waits for one. */
void brackets_collect(Device *device);

/* The same without any call to the driver, which may be shutting down. */
void brackets_collect_at_exit(Device *device);

void brackets_free_all(Queue *queue);

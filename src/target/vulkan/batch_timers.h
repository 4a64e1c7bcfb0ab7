/* A batch timer is the command buffers that the layer puts around a batch. Each is recorded
 * once, and serves one batch at a time. */
#pragma once

#include "target/vulkan/recording.h"

typedef struct BatchTimer {
    VkCommandBuffer begin;
    VkCommandBuffer end;    /* only a timestamp */
    VkCommandBuffer finish; /* copies the two timestamps, and sets the flag; or null */
    Page *page;
    uint32_t slot; /* the first of three: the begin, the end, and the flag that says it is done */
    uint64_t serial;
    Resolve *resolves; /* in the order of their command buffers */
    struct BatchTimer *next;
} BatchTimer;

/* With the device's lock: returns a batch timer that is now the queue's newest in flight, or NULL.
 */
BatchTimer *batch_timer_take(Queue *queue);

/* Call this ahead of a submit, with the queue's lock. Now and then it submits a fence, which lets
 * the layer use its command buffers again. */
void batch_timers_fence(Queue *queue);

/* Takes back the batch timers from that serial number on, whose submit has failed. */
void batch_timers_cancel(Queue *queue, uint64_t first_serial);

/* Reports the batches that are complete. It never waits for one. */
void batch_timers_collect(Device *device);

/* The same without any call to the driver, which may be shutting down. */
void batch_timers_collect_at_exit(Device *device);

void batch_timers_free_all(Queue *queue);

/* Follows each queue's batches, labels and presents, and stores them in the order of submission. */
#pragma once

#include "record/gpu/work.h"

void queue_take_queue(GpuTitle *title, const Message *message);
void queue_take_clock(GpuTitle *title, const Message *message);
void queue_take_submit(GpuTitle *title, const Message *message);
void queue_take_bind(GpuTitle *title, const Message *message);
void queue_take_cancel(GpuTitle *title, const Message *message);
void queue_take_mark(GpuTitle *title, const Message *message);
void queue_take_done(GpuTitle *title, const Message *message);
void queue_take_label(GpuTitle *title, const Message *message);
void queue_take_present(GpuTitle *title, const Message *message);

void queue_rename(GpuTitle *title, const Queue *queue, const char *name);

/* Stores the batches that are done, each after those that it waited for. */
void queues_store(GpuTitle *title, int64_t now_ns);

/* Stores what can be, and frees the device's queues. */
void queues_finish(GpuTitle *title, const Device *device);

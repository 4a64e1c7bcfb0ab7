/* A queue of bytes in shared memory. A process that was forked after its creation can read it,
 * even if the writer is killed at any instruction. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct SharedQueue SharedQueue;

/* NULL if there is no memory or no descriptor for it. */
SharedQueue *shared_queue_new(void);
void shared_queue_free(SharedQueue *queue);

/* The descriptor that a reader must keep open. */
int shared_queue_fd(const SharedQueue *queue);

/* Fails once all that was ever pushed exceeds "ulimit -f". */
bool shared_queue_push(SharedQueue *queue, GBytes *bytes);
void shared_queue_drop(SharedQueue *queue, size_t size_bytes);

/* What it holds, without a copy; NULL if there is no room to map it. No memory is given back until
 * the result is freed, which any thread may do. */
GBytes *shared_queue_view(SharedQueue *queue);

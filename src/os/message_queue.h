/* Carries messages from one thread to another's loop, in order. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct MessageQueue MessageQueue;

/* `free_message` is for those that are never popped. Each push wakes the epoll set `wake_fd`,
 * unless that is -1. */
MessageQueue *message_queue_new(GDestroyNotify free_message, int wake_fd);
void message_queue_free(MessageQueue *queue);

/* Copies the message, which holds up the queue until the loop's watermark has reached `due_ns`. */
void message_queue_push(MessageQueue *queue, const void *message, size_t size_bytes,
                        int64_t due_ns);

/* Returns the next message if it is due, for the caller to free; or NULL. */
void *message_queue_pop(MessageQueue *queue, int64_t watermark_ns);

/* Whether the last pop met a message that was not due. */
bool message_queue_is_held(const MessageQueue *queue);

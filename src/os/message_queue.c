#include "os/message_queue.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct MessageQueue {
    GAsyncQueue *entries;
    GDestroyNotify free_message;
    int event_fd;
    bool is_held;
};

typedef struct Entry {
    void *message;
    int64_t due_ns;
} Entry;

MessageQueue *message_queue_new(GDestroyNotify free_message, int wake_fd)
{
    MessageQueue queue = {g_async_queue_new(), free_message, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                          false};
    /* Edge-triggered, so that the count need never be read. */
    if (wake_fd >= 0)
        epoll_ctl(wake_fd, EPOLL_CTL_ADD, queue.event_fd,
                  &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    return g_memdup2(&queue, sizeof queue);
}

void message_queue_free(MessageQueue *queue)
{
    for (void *message; (message = message_queue_pop(queue, INT64_MAX));)
        queue->free_message(message);
    g_async_queue_unref(queue->entries);
    close(queue->event_fd);
    g_free(queue);
}

void message_queue_push(MessageQueue *queue, const void *message, size_t size_bytes, int64_t due_ns)
{
    Entry entry = {g_memdup2(message, size_bytes), due_ns};
    g_async_queue_push(queue->entries, g_memdup2(&entry, sizeof entry));
    eventfd_write(queue->event_fd, 1);
}

void *message_queue_pop(MessageQueue *queue, int64_t watermark_ns)
{
    g_autofree Entry *entry = g_async_queue_try_pop(queue->entries);
    queue->is_held = entry && entry->due_ns > watermark_ns;
    if (queue->is_held)
        g_async_queue_push_front(queue->entries, g_steal_pointer(&entry));
    return entry ? entry->message : NULL;
}

bool message_queue_is_held(const MessageQueue *queue)
{
    return queue->is_held;
}

#include "store/write/shared_queue.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/abi.h"

/* The file only grows, and the pages before `head` are punched out of it. */
struct SharedQueue {
    int fd;
    _Atomic int view_count;
    _Atomic int64_t head;
    _Atomic int64_t tail;
    int64_t punched_bytes;
};

typedef struct QueueView {
    SharedQueue *queue;
    char *mapping;
    size_t size_bytes;
} QueueView;

SharedQueue *shared_queue_new(void)
{
    SharedQueue *queue =
        mmap(NULL, sizeof *queue, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (queue == MAP_FAILED)
        return NULL;
    queue->fd = memfd_create("tickscope-ring", MFD_CLOEXEC);
    if (queue->fd < 0)
        g_clear_pointer(&queue, shared_queue_free);
    return queue;
}

void shared_queue_free(SharedQueue *queue)
{
    if (!queue)
        return;
    close(queue->fd);
    munmap(queue, sizeof *queue);
}

int shared_queue_fd(const SharedQueue *queue)
{
    return queue->fd;
}

bool shared_queue_push(SharedQueue *queue, GBytes *bytes)
{
    size_t size_bytes;
    const void *data = g_bytes_get_data(bytes, &size_bytes);
    if (pwrite(queue->fd, data, size_bytes, queue->tail) != (ssize_t)size_bytes)
        return false;
    queue->tail += size_bytes;
    return true;
}

void shared_queue_drop(SharedQueue *queue, size_t size_bytes)
{
    queue->head += size_bytes;
    int64_t unused_bytes = queue->head / PAGE_BYTES * PAGE_BYTES;
    if (queue->view_count == 0 && unused_bytes > queue->punched_bytes &&
        fallocate(queue->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, queue->punched_bytes,
                  unused_bytes - queue->punched_bytes) == 0)
        queue->punched_bytes = unused_bytes;
}

static void view_free(void *data)
{
    QueueView *view = data;
    munmap(view->mapping, view->size_bytes);
    view->queue->view_count--;
    g_free(view);
}

GBytes *shared_queue_view(SharedQueue *queue)
{
    if (queue->head == queue->tail)
        return g_bytes_new(NULL, 0);
    int64_t offset = queue->head / PAGE_BYTES * PAGE_BYTES;
    QueueView view = {queue, .size_bytes = queue->tail - offset};
    view.mapping = mmap(NULL, view.size_bytes, PROT_READ, MAP_SHARED, queue->fd, offset);
    if (view.mapping == MAP_FAILED)
        return NULL;
    queue->view_count++;
    return g_bytes_new_with_free_func(view.mapping + (queue->head - offset),
                                      queue->tail - queue->head, view_free,
                                      g_memdup2(&view, sizeof view));
}

#include "store/write/writer_thread.h"

#include <signal.h>

struct WriterThread {
    SeriesOutput *output;
    GThread *thread;
    GAsyncQueue *orders; /* a series; or the writer thread itself, to stop */
    GAsyncQueue *chunks; /* the bytes that each order became */
    bool is_busy;
    int64_t size_before_bytes;
    RowBuffer rows;
    ChunkEntry entry;
};

static void *serve(void *context)
{
    WriterThread *writer_thread = context;
    for (void *order; (order = g_async_queue_pop(writer_thread->orders)) != writer_thread;)
        g_async_queue_push(writer_thread->chunks,
                           series_append(order, writer_thread->output, &writer_thread->rows,
                                         &writer_thread->entry));
    return NULL;
}

WriterThread *writer_thread_new(SeriesOutput *output)
{
    WriterThread *writer_thread = g_new0(WriterThread, 1);
    writer_thread->output = output;
    writer_thread->orders = g_async_queue_new();
    writer_thread->chunks = g_async_queue_new_full((GDestroyNotify)g_bytes_unref);
    /* Signals are for the caller's thread. */
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    writer_thread->thread = g_thread_try_new("tickscope-store", serve, writer_thread, NULL);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (!writer_thread->thread)
        g_clear_pointer(&writer_thread, writer_thread_free);
    return writer_thread;
}

void writer_thread_free(WriterThread *writer_thread)
{
    if (!writer_thread)
        return;
    g_async_queue_push(writer_thread->orders, writer_thread);
    g_clear_pointer(&writer_thread->thread, g_thread_join);
    g_async_queue_unref(writer_thread->orders);
    g_async_queue_unref(writer_thread->chunks);
    row_buffer_clear(&writer_thread->rows);
    g_free(writer_thread);
}

void writer_thread_take(WriterThread *writer_thread, Series *series)
{
    series_sort(series);
    RowBuffer full = series->rows;
    series->rows =
        (RowBuffer){.cells = g_realloc(writer_thread->rows.cells, row_buffer_size_bytes(&full)),
                    .width = full.width,
                    .capacity = full.capacity};
    writer_thread->rows = full;
    writer_thread->size_before_bytes = writer_thread->output->container.size_bytes;
    writer_thread->is_busy = true;
    g_async_queue_push(writer_thread->orders, series);
}

void writer_thread_wait(WriterThread *writer_thread)
{
    if (!writer_thread->is_busy)
        return;
    g_autoptr(GBytes) bytes = g_async_queue_pop(writer_thread->chunks);
    writer_thread->is_busy = false;
    container_call_observers(&writer_thread->output->container, &writer_thread->entry,
                             &writer_thread->rows, bytes);
    row_buffer_empty(&writer_thread->rows);
}

int64_t writer_thread_written_bytes(const WriterThread *writer_thread)
{
    return writer_thread->is_busy ? writer_thread->size_before_bytes
                                  : writer_thread->output->container.size_bytes;
}

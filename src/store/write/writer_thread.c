#include "store/write/writer_thread.h"

#include <signal.h>

struct Scribe {
    SeriesOutput *output;
    GThread *thread;
    GAsyncQueue *orders; /* a series; or the scribe itself, to stop */
    GAsyncQueue *chunks; /* the bytes that each order became */
    bool is_busy;
    int64_t size_before_bytes;
    RowBuffer rows;
    ChunkEntry entry;
};

static void *serve(void *context)
{
    Scribe *scribe = context;
    for (void *order; (order = g_async_queue_pop(scribe->orders)) != scribe;)
        g_async_queue_push(scribe->chunks,
                           series_append(order, scribe->output, &scribe->rows, &scribe->entry));
    return NULL;
}

Scribe *scribe_new(SeriesOutput *output)
{
    Scribe *scribe = g_new0(Scribe, 1);
    scribe->output = output;
    scribe->orders = g_async_queue_new();
    scribe->chunks = g_async_queue_new_full((GDestroyNotify)g_bytes_unref);
    /* Signals are for the caller's thread. */
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    scribe->thread = g_thread_try_new("tickscope-store", serve, scribe, NULL);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (!scribe->thread)
        g_clear_pointer(&scribe, scribe_free);
    return scribe;
}

void scribe_free(Scribe *scribe)
{
    if (!scribe)
        return;
    g_async_queue_push(scribe->orders, scribe);
    g_clear_pointer(&scribe->thread, g_thread_join);
    g_async_queue_unref(scribe->orders);
    g_async_queue_unref(scribe->chunks);
    row_buffer_clear(&scribe->rows);
    g_free(scribe);
}

void scribe_take(Scribe *scribe, Series *series)
{
    series_sort(series);
    RowBuffer full = series->rows;
    series->rows = (RowBuffer){.cells = g_realloc(scribe->rows.cells, row_buffer_size_bytes(&full)),
                               .width = full.width,
                               .capacity = full.capacity};
    scribe->rows = full;
    scribe->size_before_bytes = scribe->output->container.size_bytes;
    scribe->is_busy = true;
    g_async_queue_push(scribe->orders, series);
}

void scribe_wait(Scribe *scribe)
{
    if (!scribe->is_busy)
        return;
    g_autoptr(GBytes) bytes = g_async_queue_pop(scribe->chunks);
    scribe->is_busy = false;
    container_call_taps(&scribe->output->container, &scribe->entry, &scribe->rows, bytes);
    row_buffer_empty(&scribe->rows);
}

int64_t scribe_written_bytes(const Scribe *scribe)
{
    return scribe->is_busy ? scribe->size_before_bytes : scribe->output->container.size_bytes;
}

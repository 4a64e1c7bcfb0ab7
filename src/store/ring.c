#include "store/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "store/container.h"
#include "store/levels.h"
#include "store/trim.h"

typedef struct Kept {
    GBytes *bytes;
    int64_t written_ns; /* all its rows had ended by then */
    int64_t epoch;
    GHashTable *levels; /* the last value of each counter in it; or NULL */
} Kept;

/* Each queue has its oldest chunk first. */
struct Ring {
    Writer *writer;
    GHashTable *levels; /* of the dropped chunks, since a counter keeps its value until the next */
    GQueue dictionaries;
    GQueue epochs;
    GQueue timed;
    int64_t length_ns;
    size_t limit_bytes;
    size_t size_bytes;
    int64_t whole_since_ns;
};

static void kept_free(void *data)
{
    Kept *kept = data;
    g_bytes_unref(kept->bytes);
    g_clear_pointer(&kept->levels, g_hash_table_unref);
    g_free(kept);
}

static void drop_oldest(Ring *ring, GQueue *queue)
{
    Kept *oldest = g_queue_pop_head(queue);
    ring->size_bytes -= g_bytes_get_size(oldest->bytes);
    g_autoptr(GList) levels = oldest->levels ? g_hash_table_get_values(oldest->levels) : NULL;
    for (const GList *link = levels; link; link = link->next)
        levels_offer(ring->levels, link->data);
    kept_free(oldest);
}

static void shrink(Ring *ring, int64_t now_ns)
{
    while (ring->timed.length > 1) {
        const Kept *oldest = g_queue_peek_head(&ring->timed);
        if (now_ns - oldest->written_ns <= ring->length_ns && ring->size_bytes <= ring->limit_bytes)
            break;
        ring->whole_since_ns = oldest->written_ns;
        drop_oldest(ring, &ring->timed);

        /* A span gets its stack or site when it begins, which may have been an epoch earlier. */
        int64_t needed_epoch = ((const Kept *)g_queue_peek_head(&ring->timed))->epoch - 1;
        while (ring->epochs.length &&
               ((const Kept *)g_queue_peek_head(&ring->epochs))->epoch < needed_epoch)
            drop_oldest(ring, &ring->epochs);
    }
}

static void keep(const WrittenChunk *chunk, void *context)
{
    Ring *ring = context;
    const Schema *schema = schema_of(chunk->kind);
    Kept kept = {g_bytes_ref(chunk->bytes), clock_now_ns(), chunk->epoch, NULL};
    if (chunk->kind == STREAM_COUNTERS)
        kept.levels = levels_new();
    for (size_t i = 0; kept.levels && i < chunk->row_count; i++)
        levels_offer(kept.levels, (const CounterRow *)chunk->rows + i);
    GQueue *queue = schema->timed      ? &ring->timed
                    : schema->by_epoch ? &ring->epochs
                                       : &ring->dictionaries;
    g_queue_push_tail(queue, g_memdup2(&kept, sizeof kept));
    if (queue != &ring->dictionaries)
        ring->size_bytes += g_bytes_get_size(chunk->bytes);
    if (schema->timed)
        shrink(ring, kept.written_ns);
}

Ring *ring_new(Writer *writer, int64_t length_ns, size_t limit_bytes)
{
    Ring *ring = g_new(Ring, 1);
    *ring = (Ring){writer, levels_new(), .length_ns = length_ns, .limit_bytes = limit_bytes};
    writer_tap(writer, keep, ring);
    return ring;
}

void ring_free(Ring *ring)
{
    if (!ring)
        return;
    g_queue_clear_full(&ring->dictionaries, kept_free);
    g_queue_clear_full(&ring->epochs, kept_free);
    g_queue_clear_full(&ring->timed, kept_free);
    g_hash_table_unref(ring->levels);
    g_free(ring);
}

void ring_set_length(Ring *ring, int64_t length_ns)
{
    ring->length_ns = length_ns;
}

bool ring_has_room(const Ring *ring)
{
    return ring->size_bytes < ring->limit_bytes / 4 * 3;
}

int64_t ring_whole_since_ns(const Ring *ring)
{
    return ring->whole_since_ns;
}

static void add_chunk(const WrittenChunk *chunk, void *snapshot)
{
    g_ptr_array_add(snapshot, g_bytes_ref(chunk->bytes));
}

GPtrArray *ring_snapshot(const Ring *ring, const GList *lenders, int64_t end_ns)
{
    GPtrArray *snapshot = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(Writer) extra = writer_new(-1);
    writer_tap(extra, add_chunk, snapshot);
    for (const GList *link = lenders; link; link = link->next) {
        const OpenSpans *spans = link->data;
        spans->lend(spans->context, extra, end_ns);
    }
    /* What was lent may have needed new stacks. */
    if (lenders)
        writer_checkpoint(ring->writer, NULL);
    g_autoptr(GList) levels = g_hash_table_get_values(ring->levels);
    for (const GList *link = levels; link; link = link->next)
        writer_add(extra, STREAM_COUNTERS, link->data);
    writer_checkpoint(extra, NULL);

    const GQueue *queues[] = {&ring->dictionaries, &ring->epochs, &ring->timed};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        for (const GList *link = queues[i]->head; link; link = link->next)
            g_ptr_array_add(snapshot, g_bytes_ref(((const Kept *)link->data)->bytes));
    }
    return snapshot;
}

/* The chunks in a row are an unfinished capture, whose reader restores the spans that are open. */
static Capture *open_snapshot(const GPtrArray *snapshot, GError **error)
{
    int fd = memfd_create("tickscope-ring", MFD_CLOEXEC);
    Container container;
    container_create(&container, fd);
    for (size_t i = 0; i < snapshot->len; i++)
        container_append_bytes(&container, g_bytes_get_data(snapshot->pdata[i], NULL),
                               g_bytes_get_size(snapshot->pdata[i]));
    container.write_errno = fd < 0 ? EMFILE : container.write_errno;
    Capture *capture = NULL;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    if (container.write_errno)
        error_set(error, "cannot save the ring: %s; lower --ring-memory",
                  g_strerror(container.write_errno));
    else
        capture = capture_open(path, error);
    container_clear(&container);
    close(fd);
    return capture;
}

bool ring_save(const GPtrArray *snapshot, int64_t from_ns, int64_t to_ns, int fd, GError **error)
{
    g_autoptr(Capture) capture = open_snapshot(snapshot, error);
    return capture && capture_trim(capture, from_ns, to_ns, fd, error);
}

#include "store/write/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "store/file/container.h"
#include "store/write/levels.h"
#include "store/write/trim.h"

typedef struct Kept {
    GBytes *bytes; /* NULL if they are in the shared ring */
    size_t size_bytes;
    StreamKind kind;
    int64_t written_ns; /* all its rows had ended by then */
    int64_t epoch;
    GHashTable *levels; /* the last value of each counter in it; or NULL */
} Kept;

/* Each queue has its oldest chunk first. */
struct Ring {
    Writer *writer;
    GHashTable *levels; /* of the dropped chunks, since a counter keeps its value until the next */
    GQueue queues[RING_SEAL]; /* by RingPart */
    SharedRing *shared;       /* or NULL */
    bool is_sharing;          /* until the shared ring refuses a chunk */
    size_t seal_bytes;
    int64_t end_row_id; /* of the seal's metadata */
    int64_t warning_row_id;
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

static void drop_oldest(Ring *ring, RingPart part)
{
    Kept *oldest = g_queue_pop_head(&ring->queues[part]);
    ring->size_bytes -= oldest->size_bytes;
    if (ring->shared)
        ring->shared->whole_since_ns = ring->whole_since_ns;
    if (ring->shared && !oldest->bytes)
        shared_queue_drop(ring->shared->parts[part], oldest->size_bytes);
    g_autoptr(GList) levels = oldest->levels ? g_hash_table_get_values(oldest->levels) : NULL;
    for (const GList *link = levels; link; link = link->next)
        levels_offer(ring->levels, link->data);
    kept_free(oldest);
}

static void shrink(Ring *ring, int64_t now_ns)
{
    GQueue *timed = &ring->queues[RING_TIMED];
    GQueue *epochs = &ring->queues[RING_EPOCHS];
    while (timed->length > 1) {
        const Kept *oldest = g_queue_peek_head(timed);
        if (now_ns - oldest->written_ns <= ring->length_ns && ring->size_bytes <= ring->limit_bytes)
            break;
        ring->whole_since_ns = oldest->written_ns;
        drop_oldest(ring, RING_TIMED);

        /* A span gets its stack or site when it begins, which may have been an epoch earlier. */
        int64_t needed_epoch = ((const Kept *)g_queue_peek_head(timed))->epoch - 1;
        while (epochs->length && ((const Kept *)g_queue_peek_head(epochs))->epoch < needed_epoch)
            drop_oldest(ring, RING_EPOCHS);
    }
}

static bool push_shared(Ring *ring, RingPart part, GBytes *bytes)
{
    if (ring->is_sharing && !shared_queue_push(ring->shared->parts[part], bytes)) {
        ring->is_sharing = false;
        ring->shared->sealed_ns = 0;
    }
    return ring->is_sharing;
}

static void share_chunk(Ring *ring, RingPart part, Kept *kept)
{
    if (!schema_of(kept->kind)->is_unordered && push_shared(ring, part, kept->bytes))
        g_clear_pointer(&kept->bytes, g_bytes_unref);
}

static void keep(const WrittenChunk *chunk, void *context)
{
    Ring *ring = context;
    const Schema *schema = schema_of(chunk->kind);
    Kept kept = {g_bytes_ref(chunk->bytes),
                 g_bytes_get_size(chunk->bytes),
                 chunk->kind,
                 clock_now_ns(),
                 chunk->epoch,
                 NULL};
    if (chunk->kind == STREAM_COUNTERS)
        kept.levels = levels_new();
    for (size_t i = 0; kept.levels && i < chunk->row_count; i++)
        levels_offer(kept.levels, (const CounterRow *)chunk->rows + i);
    RingPart part = schema->timed ? RING_TIMED : schema->by_epoch ? RING_EPOCHS : RING_DICTIONARIES;
    share_chunk(ring, part, &kept);
    g_queue_push_tail(&ring->queues[part], g_memdup2(&kept, sizeof kept));
    if (part != RING_DICTIONARIES)
        ring->size_bytes += kept.size_bytes;
    if (schema->timed)
        shrink(ring, kept.written_ns);
}

Ring *ring_new(Writer *writer, int64_t length_ns, size_t limit_bytes)
{
    Ring *ring = g_new(Ring, 1);
    *ring = (Ring){writer, levels_new(), .length_ns = length_ns, .limit_bytes = limit_bytes};
    writer_observe(writer, keep, ring);
    return ring;
}

void ring_free(Ring *ring)
{
    if (!ring)
        return;
    for (RingPart part = 0; part < RING_SEAL; part++)
        g_queue_clear_full(&ring->queues[part], kept_free);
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

static void add_levels(const Ring *ring, Writer *writer)
{
    g_autoptr(GList) levels = g_hash_table_get_values(ring->levels);
    for (const GList *link = levels; link; link = link->next)
        writer_add(writer, STREAM_COUNTERS, link->data);
}

GPtrArray *ring_snapshot(const Ring *ring, const GList *span_providers, int64_t end_ns)
{
    GPtrArray *snapshot = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(Writer) extra = writer_new(-1);
    writer_observe(extra, add_chunk, snapshot);
    for (const GList *link = span_providers; link; link = link->next) {
        const OpenSpans *spans = link->data;
        spans->lend(spans->context, extra, end_ns);
    }
    /* What was lent may have needed new stacks. */
    if (span_providers)
        writer_checkpoint(ring->writer, NULL);
    add_levels(ring, extra);
    writer_checkpoint(extra, NULL);

    for (RingPart part = 0; part < RING_SEAL; part++) {
        if (ring->shared)
            g_ptr_array_add(snapshot, shared_queue_view(ring->shared->parts[part]));
        for (const GList *link = ring->queues[part].head; link; link = link->next) {
            const Kept *kept = link->data;
            if (kept->bytes)
                g_ptr_array_add(snapshot, g_bytes_ref(kept->bytes));
        }
    }
    return snapshot;
}

void ring_snapshot_set_metadata(GPtrArray *snapshot, const MetadataRow *row)
{
    g_autoptr(Writer) extra = writer_new(-1);
    writer_observe(extra, add_chunk, snapshot);
    writer_add(extra, STREAM_METADATA, row);
    writer_checkpoint(extra, NULL);
}

bool shared_ring_init(SharedRing *shared)
{
    *shared = (SharedRing){0};
    bool made = true;
    for (RingPart part = 0; made && part < RING_PART_COUNT; part++)
        made = (shared->parts[part] = shared_queue_new());
    return made;
}

void shared_ring_clear(SharedRing *shared)
{
    for (RingPart part = 0; part < RING_PART_COUNT; part++)
        g_clear_pointer(&shared->parts[part], shared_queue_free);
}

void ring_share(Ring *ring, SharedRing *shared)
{
    ring->shared = shared;
    ring->is_sharing = true;
    ring->end_row_id = writer_new_id(ring->writer, STREAM_METADATA);
    ring->warning_row_id = writer_new_id(ring->writer, STREAM_METADATA);
    for (RingPart part = 0; part < RING_SEAL; part++) {
        for (const GList *link = ring->queues[part].head; link; link = link->next)
            share_chunk(ring, part, link->data);
    }
}

static void add_to_seal(const WrittenChunk *chunk, void *context)
{
    Ring *ring = context;
    if (push_shared(ring, RING_SEAL, chunk->bytes))
        ring->seal_bytes += g_bytes_get_size(chunk->bytes);
}

void ring_seal(Ring *ring, int64_t end_ns, const char *warning)
{
    size_t old_seal_bytes = ring->seal_bytes;
    g_autoptr(Writer) extra = writer_new(-1);
    writer_observe(extra, add_to_seal, ring);
    add_levels(ring, extra);
    writer_add(extra, STREAM_METADATA, &(MetadataRow){ring->warning_row_id, "warning", warning});
    /* Twice, as writer_checkpoint_until writes it. */
    g_autofree char *end = g_strdup_printf("%ld", end_ns);
    for (int copy = 0; copy < 2; copy++) {
        writer_add(extra, STREAM_METADATA, &(MetadataRow){ring->end_row_id, "end", end});
        writer_checkpoint(extra, NULL);
    }
    shared_queue_drop(ring->shared->parts[RING_SEAL], old_seal_bytes);
    ring->seal_bytes -= old_seal_bytes;
    if (ring->is_sharing)
        ring->shared->sealed_ns = end_ns;
}

GPtrArray *shared_ring_snapshot(SharedRing *shared)
{
    GPtrArray *snapshot = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (RingPart part = 0; part < RING_PART_COUNT; part++)
        g_ptr_array_add(snapshot, shared_queue_view(shared->parts[part]));
    return snapshot;
}

/* The chunks in a row are an unfinished capture, whose reader restores the spans that are open. */
static Capture *open_snapshot(const GPtrArray *snapshot, GError **error)
{
    int fd = memfd_create("tickscope-ring", MFD_CLOEXEC);
    Container container;
    container_create(&container, fd);
    for (size_t i = 0; i < snapshot->len; i++) {
        GBytes *bytes = snapshot->pdata[i];
        if (bytes)
            container_append_bytes(&container, g_bytes_get_data(bytes, NULL),
                                   g_bytes_get_size(bytes));
        else /* a shared queue could not be mapped */
            container.write_errno = ENOMEM;
    }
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

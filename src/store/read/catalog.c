#include "store/read/catalog.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/each.h"
#include "store/write/series.h"

#define CACHE_BYTES (48 << 20)
/* The index of a growing file takes its memory from the cache, down to this. */
#define LEAST_CACHE_BYTES (12 << 20)
#define INDEX_BLOCK_BYTES (1 << 20)
#define USUAL_ROW_BYTES 96
/* Fewer rows than this are decoded before a thread would have started. */
#define SHARED_ROW_COUNT 8192
#define BATCH_NODE_LIMIT 256
#define BATCH_ROW_LIMIT (8 * CHUNK_ROWS)
#define HELPER_LIMIT 3
/* This many are searched as quickly as they are looked up. */
#define FEW_ROOTS 16

/* The chunks of one series that nothing stands for yet, oldest first. */
typedef struct Unclaimed {
    GPtrArray *by_summary;
    GPtrArray *by_totals;
} Unclaimed;

typedef struct MadeNode {
    Node node;
    ChunkEntry entry;
} MadeNode;

static Node node_of(const ChunkEntry *entry)
{
    return (Node){.entry = entry,
                  .start_ns = entry->start_ns,
                  .end_ns = entry->end_ns,
                  .first_id = entry->first_id,
                  .last_id = entry->last_id};
}

static Node *pop_child(GPtrArray *nodes, const ChunkEntry *parent)
{
    Node *last = nodes->len ? nodes->pdata[nodes->len - 1] : NULL;
    if (!last || last->entry->offset < parent->first_child_offset ||
        last->entry->level >= parent->level)
        return NULL;
    nodes->len--;
    return last;
}

static void adopt(Node *parent, GPtrArray *nodes)
{
    parent->first_id = INT64_MAX;
    for (Node *child; (child = pop_child(nodes, parent->entry));) {
        child->next = parent->first_child;
        parent->first_child = child;
        parent->first_id = MIN(parent->first_id, child->first_id);
        parent->last_id = MAX(parent->last_id, child->last_id);
    }
}

static void place_timed(Node *node, GHashTable *unclaimed_by_series)
{
    const ChunkEntry *entry = node->entry;
    Unclaimed *unclaimed = g_hash_table_lookup(unclaimed_by_series, &entry->series);
    if (!unclaimed) {
        unclaimed =
            g_memdup2(&(Unclaimed){g_ptr_array_new(), g_ptr_array_new()}, sizeof(Unclaimed));
        g_hash_table_insert(unclaimed_by_series, (void *)&entry->series, unclaimed);
    }
    if (entry->role == ROLE_TOTALS) {
        for (Node *child; (child = pop_child(unclaimed->by_totals, entry));)
            child->totals = node;
        return;
    }
    if (entry->role == ROLE_SUMMARIES)
        adopt(node, unclaimed->by_summary);
    else
        g_ptr_array_add(unclaimed->by_totals, node);
    g_ptr_array_add(unclaimed->by_summary, node);
}

static void place(Catalog *catalog, Node *node)
{
    const ChunkEntry *entry = node->entry;
    CatalogStream *stream = &catalog->streams[entry->kind];
    if (entry->role == ROLE_ROWS) {
        stream->row_count += entry->row_count;
        stream->last_id = MAX(stream->last_id, entry->last_id);
    }
    if (!schema_of(entry->kind)->timed) {
        g_ptr_array_add(stream->roots, node);
        return;
    }
    catalog->start_ns = MIN(catalog->start_ns, entry->start_ns);
    catalog->end_ns = MAX(catalog->end_ns, entry->end_ns);
    if (entry->role == ROLE_UNFINISHED)
        g_ptr_array_add(stream->unfinished, node);
    else
        place_timed(node, stream->unclaimed);
}

static void unclaimed_free(void *data)
{
    Unclaimed *unclaimed = data;
    g_ptr_array_unref(unclaimed->by_summary);
    g_ptr_array_unref(unclaimed->by_totals);
    g_free(unclaimed);
}

static void list_roots(CatalogStream *stream)
{
    g_ptr_array_set_size(stream->roots, 0);
    g_clear_pointer(&stream->roots_by_series, g_hash_table_unref);
    FOR_EACH_VALUE (Unclaimed, unclaimed, stream->unclaimed)
        g_ptr_array_extend(stream->roots, unclaimed->by_summary, NULL, NULL);
}

/* Takes the container's entries over. */
/* Lasts as long as the catalog. Small pieces share a block: each in the hole that some chunk has
 * left in the heap, they would keep its pages from being given back. */
static void *allocate_index(Catalog *catalog, size_t size_bytes)
{
    if (size_bytes > catalog->spare_bytes) {
        catalog->spare_bytes = MAX(size_bytes, INDEX_BLOCK_BYTES);
        catalog->spare = g_malloc(catalog->spare_bytes);
        g_ptr_array_add(catalog->blocks, catalog->spare);
    }
    catalog->spare_bytes -= size_bytes;
    return catalog->spare + catalog->spare_bytes;
}

static void arrange(Catalog *catalog)
{
    size_t count;
    ChunkEntry *entries = g_array_steal(catalog->container.entries, &count);
    size_t entry_bytes = count * sizeof *entries;
    if (count > 0 && entry_bytes < INDEX_BLOCK_BYTES) {
        g_autofree ChunkEntry *found = entries;
        entries = memcpy(allocate_index(catalog, entry_bytes), found, entry_bytes);
    } else {
        entries = g_renew(ChunkEntry, entries, count);
        g_ptr_array_add(catalog->blocks, entries);
    }
    Node *nodes = count > 0 ? allocate_index(catalog, count * sizeof *nodes) : NULL;
    for (size_t i = 0; i < count; i++) {
        const ChunkEntry *entry = &entries[i];
        nodes[i] = node_of(entry);
        catalog->finished |= entry->role == ROLE_END;
        if (entry->kind && chunk_entry_is_readable(entry) && (uint64_t)entry->level < LEVEL_LIMIT)
            place(catalog, &nodes[i]);
    }
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        if (schema_of(kind)->timed)
            list_roots(&catalog->streams[kind]);
    }
}

static void made_node_free(void *data)
{
    MadeNode *made = data;
    g_bytes_unref(made->node.made);
    g_free(made);
}

bool catalog_open(Catalog *catalog, const char *path, GError **error)
{
    *catalog = (Catalog){.start_ns = TIME_LIMIT_NS,
                         .blocks = g_ptr_array_new_with_free_func(g_free),
                         .made_nodes = g_ptr_array_new_with_free_func(made_node_free)};
    for (StreamKind kind = 0; kind < STREAM_KIND_COUNT; kind++)
        catalog->streams[kind] = (CatalogStream){
            .roots = g_ptr_array_new(),
            .unfinished = g_ptr_array_new(),
            .unclaimed = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, unclaimed_free)};
    if (!container_open(&catalog->container, path, O_RDONLY, error))
        return false;
    arrange(catalog);
    return true;
}

static void evict(Catalog *catalog, Node *node)
{
    g_queue_delete_link(&catalog->cached, g_steal_pointer(&node->recency));
    catalog->cached_bytes -= node->chunk->size_bytes;
    g_clear_pointer(&node->chunk, chunk_release);
}

static void evict_oldest(Catalog *catalog)
{
    evict(catalog, g_queue_peek_tail(&catalog->cached));
}

static void drop_made_rows(Catalog *catalog)
{
    FOR_EACH_POINTER (MadeNode, made, catalog->made_nodes) {
        catalog->streams[made->entry.kind].row_count -= made->entry.row_count;
        if (made->node.chunk)
            evict(catalog, &made->node);
    }
    g_ptr_array_set_size(catalog->made_nodes, 0);
}

bool catalog_grow(Catalog *catalog)
{
    container_walk_on(&catalog->container);
    size_t count = catalog->container.entries->len;
    if (count == 0)
        return false;
    catalog->index_bytes += count * (sizeof(ChunkEntry) + sizeof(Node));
    drop_made_rows(catalog);
    arrange(catalog);
    return true;
}

void catalog_clear(Catalog *catalog)
{
    while (catalog->cached.length)
        evict_oldest(catalog);
    for (StreamKind kind = 0; kind < STREAM_KIND_COUNT; kind++) {
        g_ptr_array_unref(catalog->streams[kind].roots);
        g_clear_pointer(&catalog->streams[kind].roots_by_series, g_hash_table_unref);
        g_ptr_array_unref(catalog->streams[kind].unfinished);
        g_hash_table_unref(catalog->streams[kind].unclaimed);
    }
    g_ptr_array_unref(catalog->made_nodes);
    g_ptr_array_unref(catalog->blocks);
    if (catalog->container.fd >= 0)
        close(catalog->container.fd);
    container_clear(&catalog->container);
}

void catalog_set_editor(Catalog *catalog, ChunkEditor *editor, void *context)
{
    while (catalog->cached.length)
        evict_oldest(catalog);
    catalog->editor = editor;
    catalog->editor_context = context;
}

static void make_room(Catalog *catalog, size_t size_bytes)
{
    size_bytes += MIN(catalog->index_bytes, CACHE_BYTES - LEAST_CACHE_BYTES);
    while (catalog->cached.length && catalog->cached_bytes + size_bytes > CACHE_BYTES)
        evict_oldest(catalog);
}

static void keep(Catalog *catalog, Node *node, Chunk *chunk)
{
    node->chunk = chunk;
    node->damaged = !chunk;
    catalog->damaged_count += node->damaged;
    if (chunk && catalog->editor)
        catalog->editor(chunk, node->entry, catalog->editor_context);
    if (chunk) {
        g_queue_push_head(&catalog->cached, node);
        node->recency = catalog->cached.head;
        catalog->cached_bytes += chunk->size_bytes;
    }
}

typedef struct Batch {
    const Container *container;
    Node *nodes[BATCH_NODE_LIMIT];
    Chunk *chunks[BATCH_NODE_LIMIT];
    int count;
    int next;             /* atomic: all before it have been tried */
    gssize decoded_bytes; /* atomic */
} Batch;

static void *decode_batch(void *context)
{
    Batch *batch = context;
    g_autoptr(ChunkCodec) codec = chunk_codec_new();
    Container own = *batch->container;
    own.codec = codec;
    /* The index does not say how large a chunk becomes. */
    for (int i; g_atomic_pointer_get(&batch->decoded_bytes) < CACHE_BYTES &&
                (i = g_atomic_int_add(&batch->next, 1)) < batch->count;) {
        Chunk *chunk = batch->chunks[i] = container_read(&own, batch->nodes[i]->entry);
        g_atomic_pointer_add(&batch->decoded_bytes, chunk ? (gssize)chunk->size_bytes : 0);
    }
    return NULL;
}

size_t catalog_load_ahead(Catalog *catalog, Node *const *nodes, size_t count)
{
    Batch batch = {.container = &catalog->container};
    int64_t row_count = 0;
    int64_t seen_rows = 0;
    size_t seen = 0;
    for (; seen < MIN(count, BATCH_NODE_LIMIT) && seen_rows < BATCH_ROW_LIMIT; seen++) {
        Node *node = nodes[seen];
        const ChunkEntry *entry = node->entry;
        seen_rows += entry->row_count;
        if (node->chunk) {
            chunk_release(catalog_load(catalog, node));
        } else if (!node->damaged && !node->made && entry->row_count <= CHUNK_ROWS &&
                   entry->payload_bytes <= CHUNK_TEXT_BYTES) {
            batch.nodes[batch.count++] = node;
            row_count += entry->row_count;
        }
    }
    int helper_count = MIN(MIN(batch.count, (int)g_get_num_processors()) - 1, HELPER_LIMIT);
    if (helper_count <= 0 || row_count < SHARED_ROW_COUNT)
        return seen;
    make_room(catalog, row_count * USUAL_ROW_BYTES);
    GThread *helpers[HELPER_LIMIT];
    for (int i = 0; i < helper_count; i++)
        helpers[i] = g_thread_try_new("decode", decode_batch, &batch, NULL);
    decode_batch(&batch);
    for (int i = 0; i < helper_count; i++)
        g_clear_pointer(&helpers[i], g_thread_join);
    for (int i = 0; i < MIN(batch.next, batch.count); i++)
        keep(catalog, batch.nodes[i], batch.chunks[i]);
    return seen;
}

Chunk *catalog_load(Catalog *catalog, Node *node)
{
    if (node->chunk && node->recency) {
        g_queue_unlink(&catalog->cached, node->recency);
        g_queue_push_head_link(&catalog->cached, node->recency);
    } else if (!node->chunk && !node->damaged) {
        make_room(catalog, 0);
        keep(catalog, node,
             node->made
                 ? chunk_decode(catalog->container.codec, node->entry,
                                g_bytes_get_data(node->made, NULL), g_bytes_get_size(node->made))
                 : container_read(&catalog->container, node->entry));
    }
    return node->chunk ? g_rc_box_acquire(node->chunk) : NULL;
}

static int64_t series_at(const RowBuffer *rows, size_t index)
{
    return shared_series_of(((const Span *)row_buffer_at(rows, index))->lane);
}

void catalog_add_rows(Catalog *catalog, StreamKind kind, RowBuffer *rows)
{
    row_buffer_sort(rows, schema_of(kind));
    for (size_t first = 0, end = 0; first < rows->count; first = end) {
        while (end < rows->count && series_at(rows, end) == series_at(rows, first))
            end++;
        RowBuffer part = *rows;
        part.cells = row_buffer_at(rows, first);
        part.count = end - first;
        MadeNode *made = g_new(MadeNode, 1);
        made->entry = (ChunkEntry){.offset = catalog->container.size_bytes,
                                   .kind = kind,
                                   .series = series_at(rows, first)};
        GBytes *bytes = chunk_encode(catalog->container.codec, &made->entry, &part);
        made->node = node_of(&made->entry);
        made->node.made = bytes;
        g_ptr_array_add(catalog->made_nodes, made);
        g_ptr_array_add(catalog->streams[kind].roots, &made->node);
    }
    g_clear_pointer(&catalog->streams[kind].roots_by_series, g_hash_table_unref);
    catalog->streams[kind].row_count += rows->count;
    row_buffer_empty(rows);
}

static GHashTable *group_by_series(const GPtrArray *roots)
{
    GHashTable *groups =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < roots->len; i++) {
        Node *root = roots->pdata[i];
        GPtrArray *group = g_hash_table_lookup(groups, &root->entry->series);
        if (!group)
            g_hash_table_insert(groups, (void *)&root->entry->series, group = g_ptr_array_new());
        g_ptr_array_add(group, root);
    }
    return groups;
}

/* A view may ask about each of thousands of lanes in turn. */
GPtrArray *catalog_roots(Catalog *catalog, const Selection *selection)
{
    CatalogStream *stream = &catalog->streams[selection->kind];
    if (!selection->lanes || selection->lane_count != 1 || selection->lanes[0] < 0 ||
        stream->roots->len <= FEW_ROOTS)
        return g_ptr_array_ref(stream->roots);
    if (!stream->roots_by_series)
        stream->roots_by_series = group_by_series(stream->roots);
    const int64_t series[] = {selection->lanes[0], shared_series_of(selection->lanes[0])};
    GPtrArray *roots = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(series); i++) {
        GPtrArray *group = g_hash_table_lookup(stream->roots_by_series, &series[i]);
        if (group)
            g_ptr_array_extend(roots, group, NULL, NULL);
    }
    return roots;
}

/* The position of the first selected lane that is not below `lane`. */
static size_t lane_position(const Selection *selection, int64_t lane)
{
    size_t low = 0;
    for (size_t high = selection->lane_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (selection->lanes[middle] < lane)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool selection_has_lanes(const Selection *selection, int64_t first, int64_t last)
{
    size_t position = lane_position(selection, first);
    return !selection->lanes ||
           (position < selection->lane_count && selection->lanes[position] <= last);
}

bool selection_has_lane(const Selection *selection, int64_t lane)
{
    return selection_has_lanes(selection, lane, lane);
}

bool node_meets(const Node *node, const Selection *selection)
{
    if (node->start_ns > selection->to_ns || node->end_ns < selection->from_ns ||
        (selection->id && (selection->id < node->first_id || selection->id > node->last_id)))
        return false;
    int64_t series = node->entry->series;
    if (series >= 0)
        return selection_has_lane(selection, series);
    int64_t first_lane = MIN(-1 - series, INT32_MAX) * SHARED_LANE_COUNT;
    return selection_has_lanes(selection, first_lane, first_lane + SHARED_LANE_COUNT - 1);
}

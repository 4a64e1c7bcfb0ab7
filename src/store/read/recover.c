#include "store/read/recover.h"

#include "store/read/catalog.h"
#include "store/read/recover_allocations.h"
#include "store/write/cut_spans.h"

/* Orders rows by lane and track. Only the latest of each can still be open. */
static int compare_places(const void *first, const void *second, void *schema)
{
    int order = COMPARE(((const Span *)first)->lane, ((const Span *)second)->lane);
    return order ? order : COMPARE(row_track(schema, first), row_track(schema, second));
}

static void row_copy_free(void *rows)
{
    row_buffer_clear(rows);
    g_free(rows);
}

static GTree *latest_unfinished(Catalog *catalog, StreamKind kind)
{
    const Schema *schema = schema_of(kind);
    GTree *latest = g_tree_new_full(compare_places, (void *)schema, NULL, row_copy_free);
    GPtrArray *nodes = catalog->streams[kind].unfinished;
    for (size_t number = nodes->len; number-- > 0;) {
        g_autoptr(Chunk) chunk = catalog_load(catalog, nodes->pdata[number]);
        for (size_t i = chunk ? chunk->rows.count : 0; i-- > 0;) {
            const Span *row = row_buffer_at(&chunk->rows, i);
            if (row->lane < 0 || g_tree_lookup(latest, row))
                continue;
            RowBuffer *copy = g_new(RowBuffer, 1);
            *copy = (RowBuffer){g_new(Field, schema->width), schema->width, .capacity = 1};
            g_tree_insert(latest, row_buffer_add(copy, schema->codings, row), copy);
        }
    }
    return latest;
}

static bool was_finished(Capture *capture, StreamKind kind, const Span *row)
{
    const Schema *schema = schema_of(kind);
    Selection at_start = {kind, row->start_ns, row->start_ns, &row->lane, 1, row_id(schema, row)};
    g_autoptr(Scan) scan = scan_new(capture, &at_start);
    for (const Span *other; (other = scan_next(scan));) {
        if (other->start_ns == row->start_ns && row_track(schema, other) == row_track(schema, row))
            return true;
    }
    return false;
}

static void add_restored_rows(Capture *capture, StreamKind kind, RowBuffer *rows)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    for (size_t i = 0; stream_nests(kind) && i < rows->count; i++)
        g_ptr_array_add(events, row_buffer_at(rows, i));
    cut_spans_measure(capture, kind, events);
    catalog_add_rows(capture_catalog(capture), kind, rows);
}

static void recover_stream(Capture *capture, StreamKind kind, int64_t whole_until_ns)
{
    Catalog *catalog = capture_catalog(capture);
    const Schema *schema = schema_of(kind);
    g_autoptr(GTree) latest = latest_unfinished(catalog, kind);
    g_auto(RowBuffer) rows = {.width = schema->width};
    for (GTreeNode *node = g_tree_node_first(latest); node; node = g_tree_node_next(node)) {
        const Span *row = g_tree_node_key(node);
        if (row->start_ns > whole_until_ns || was_finished(capture, kind, row))
            continue;
        if (rows.count == CHUNK_ROWS)
            add_restored_rows(capture, kind, &rows);
        Span *span = row_buffer_add(&rows, schema->codings, row);
        span->duration_ns = whole_until_ns - span->start_ns;
    }
    add_restored_rows(capture, kind, &rows);
}

/* Any number of blocks may be open on one lane. */
static void recover_blocks(Capture *capture, int64_t whole_until_ns)
{
    const Schema *schema = schema_of(STREAM_ALLOCATIONS);
    g_autoptr(GArray) blocks = recover_allocations(capture, whole_until_ns);
    g_auto(RowBuffer) rows = {.width = schema->width};
    for (guint i = 0; i < blocks->len; i++) {
        const AllocationRow *row = &g_array_index(blocks, AllocationRow, i);
        if (rows.count == CHUNK_ROWS)
            catalog_add_rows(capture_catalog(capture), STREAM_ALLOCATIONS, &rows);
        row_buffer_add(&rows, schema->codings, row);
    }
    catalog_add_rows(capture_catalog(capture), STREAM_ALLOCATIONS, &rows);
}

/* See writer_checkpoint_until. Without any "end" there is nothing to go by but the rows. */
static int64_t find_whole_until_ns(Capture *capture)
{
    Catalog *catalog = capture_catalog(capture);
    GPtrArray *nodes = catalog->streams[STREAM_METADATA].roots;
    bool has_passed_last = false;
    for (size_t number = nodes->len; number-- > 0;) {
        g_autoptr(Chunk) chunk = catalog_load(catalog, nodes->pdata[number]);
        for (size_t i = chunk ? chunk->rows.count : 0; i-- > 0;) {
            const MetadataRow *row = row_buffer_at(&chunk->rows, i);
            gint64 end_ns;
            if (!g_str_equal(row->key, "end") ||
                !g_ascii_string_to_signed(row->value, 10, 0, capture_end_ns(capture), &end_ns,
                                          NULL))
                continue;
            if (has_passed_last)
                return end_ns;
            has_passed_last = true;
        }
    }
    return has_passed_last ? capture_start_ns(capture) : capture_end_ns(capture);
}

static void add_missing_end(Capture *capture, int64_t from_ns)
{
    const Schema *schema = schema_of(STREAM_LOSSES);
    g_auto(RowBuffer) rows = {.width = schema->width};
    row_buffer_add(&rows, schema->codings,
                   &(LossRow){{0, from_ns, capture_end_ns(capture) - from_ns}, 1, "cut file"});
    catalog_add_rows(capture_catalog(capture), STREAM_LOSSES, &rows);
}

void recover_unfinished(Capture *capture)
{
    int64_t whole_until_ns = find_whole_until_ns(capture);
    /* The stall of a restored event comes from its thread's states. */
    recover_stream(capture, STREAM_THREAD_STATES, whole_until_ns);
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        if (kind == STREAM_ALLOCATIONS)
            recover_blocks(capture, whole_until_ns);
        else if (kind != STREAM_THREAD_STATES)
            recover_stream(capture, kind, whole_until_ns);
    }
    if (whole_until_ns < capture_end_ns(capture))
        add_missing_end(capture, whole_until_ns);
}

#include "store/read/recover.h"

#include "base/each.h"
#include "store/read/catalog.h"
#include "store/read/recover_allocations.h"
#include "store/write/cut_spans.h"

struct OpenSpans {
    GTree *latest[STREAM_KIND_COUNT]; /* from a note to the RowBuffer that owns it */
};

OpenSpans *open_spans_new(void)
{
    return g_new0(OpenSpans, 1);
}

void open_spans_free(OpenSpans *spans)
{
    for (StreamKind kind = 0; spans && kind < STREAM_KIND_COUNT; kind++)
        g_clear_pointer(&spans->latest[kind], g_tree_unref);
    g_free(spans);
}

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

/* Moves the stream's notes into `latest`. A note's duration is how much of it has been measured. */
static void take_notes(Catalog *catalog, StreamKind kind, GTree *latest)
{
    const Schema *schema = schema_of(kind);
    GPtrArray *nodes = catalog->streams[kind].unfinished;
    FOR_EACH_POINTER (Node, node, nodes) {
        g_autoptr(Chunk) chunk = catalog_load(catalog, node);
        for (size_t i = 0; chunk && i < chunk->rows.count; i++) {
            const Span *row = row_buffer_at(&chunk->rows, i);
            if (row->lane < 0)
                continue;
            RowBuffer *copy = g_new(RowBuffer, 1);
            *copy = (RowBuffer){g_new(Field, schema->width), schema->width, .capacity = 1};
            Span *note = row_buffer_add(copy, schema->codings, row);
            note->duration_ns = 0;
            if (stream_nests(kind))
                ((EventRow *)note)->stall_ns = ((EventRow *)note)->children_ns = 0;
            g_tree_replace(latest, note, copy);
        }
    }
    g_ptr_array_set_size(nodes, 0);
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

/* Adds the stall and the children's time that the notes have from their ends up to `end_ns`. */
static void measure_rest(Capture *capture, StreamKind kind, const GPtrArray *notes, int64_t end_ns)
{
    g_autofree EventRow *rests = g_new(EventRow, notes->len);
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    for (guint i = 0; i < notes->len; i++) {
        rests[i] = *(const EventRow *)notes->pdata[i];
        rests[i].span.start_ns = span_end_ns(&rests[i].span);
        rests[i].span.duration_ns = MAX(end_ns - rests[i].span.start_ns, 0);
        rests[i].stall_ns = rests[i].children_ns = 0;
        g_ptr_array_add(events, &rests[i]);
    }
    cut_spans_measure(capture, kind, events);
    for (guint i = 0; i < notes->len; i++) {
        EventRow *note = notes->pdata[i];
        note->stall_ns += rests[i].stall_ns;
        note->children_ns += rests[i].children_ns;
    }
}

/* Returns the notes of the spans that are open at `time_ns`, and forgets those that have ended. */
static GPtrArray *find_open(Capture *capture, StreamKind kind, GTree *latest, int64_t time_ns)
{
    GPtrArray *open = g_ptr_array_new();
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(latest); node; node = g_tree_node_next(node)) {
        Span *note = g_tree_node_key(node);
        if (note->start_ns <= time_ns)
            g_ptr_array_add(was_finished(capture, kind, note) ? ended : open, note);
    }
    FOR_EACH_POINTER (Span, note, ended)
        g_tree_remove(latest, note);
    return open;
}

static void recover_stream(Capture *capture, OpenSpans *spans, StreamKind kind,
                           int64_t whole_until_ns)
{
    Catalog *catalog = capture_catalog(capture);
    const Schema *schema = schema_of(kind);
    if (!spans->latest[kind])
        spans->latest[kind] = g_tree_new_full(compare_places, (void *)schema, NULL, row_copy_free);
    take_notes(catalog, kind, spans->latest[kind]);
    g_autoptr(GPtrArray) notes = find_open(capture, kind, spans->latest[kind], whole_until_ns);
    if (stream_nests(kind))
        measure_rest(capture, kind, notes, whole_until_ns);
    g_auto(RowBuffer) rows = {.width = schema->width};
    FOR_EACH_POINTER (Span, note, notes) {
        if (rows.count == CHUNK_ROWS)
            catalog_add_rows(catalog, kind, &rows);
        note->duration_ns = whole_until_ns - note->start_ns;
        row_buffer_add(&rows, schema->codings, note);
    }
    catalog_add_rows(catalog, kind, &rows);
}

static void recover_streams(Capture *capture, OpenSpans *spans, int64_t whole_until_ns)
{
    /* The stall of a restored event comes from its thread's states. */
    recover_stream(capture, spans, STREAM_THREAD_STATES, whole_until_ns);
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        if (schema_of(kind)->timed && kind != STREAM_ALLOCATIONS && kind != STREAM_THREAD_STATES)
            recover_stream(capture, spans, kind, whole_until_ns);
    }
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
int64_t recover_whole_until_ns(Capture *capture, int64_t latest_ns)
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
                !g_ascii_string_to_signed(row->value, 10, 0, latest_ns, &end_ns, NULL))
                continue;
            if (has_passed_last)
                return end_ns;
            has_passed_last = true;
        }
    }
    return has_passed_last ? capture_start_ns(capture) : latest_ns;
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
    int64_t whole_until_ns = recover_whole_until_ns(capture, capture_end_ns(capture));
    g_autoptr(OpenSpans) spans = open_spans_new();
    recover_streams(capture, spans, whole_until_ns);
    recover_blocks(capture, whole_until_ns);
    if (whole_until_ns < capture_end_ns(capture))
        add_missing_end(capture, whole_until_ns);
}

void recover_growing(Capture *capture, OpenSpans *spans)
{
    recover_streams(capture, spans, capture_end_ns(capture));
    capture_catalog(capture)->lacks_blocks = true;
}

void recover_lacking_blocks(Capture *capture)
{
    Catalog *catalog = capture_catalog(capture);
    if (!catalog->lacks_blocks)
        return;
    catalog->lacks_blocks = false;
    recover_blocks(capture, capture_end_ns(capture));
}

/* Merges the sorted runs of overlapping chunks, which are read only when the scan reaches them. */
#include "store/read/catalog.h"
#include "store/read/migrate.h"
#include "store/read/recover.h"
#include "store/streams/rows_lanes.h"
#include "store/streams/rows_memory.h"

/* The rows of one lane in one chunk. */
typedef struct Run {
    Chunk *chunk;
    const Span *row;
    size_t index;
    size_t end;
    int64_t offset; /* of the chunk, to keep rows of one instant in the order of writing */
} Run;

struct Scan {
    Catalog *catalog;
    const Schema *schema;
    Selection selection;
    GPtrArray *nodes; /* not yet read, latest first */
    GArray *heap;     /* of Run */
    bool started;
};

static void collect(Scan *scan, Node *node)
{
    if (!node_meets(node, &scan->selection))
        return;
    if (node->entry->role == ROLE_ROWS)
        g_ptr_array_add(scan->nodes, node);
    for (Node *child = node->first_child; child; child = child->next)
        collect(scan, child);
}

static int compare_latest_first(const void *first, const void *second)
{
    return COMPARE((*(Node *const *)second)->start_ns, (*(Node *const *)first)->start_ns);
}

Scan *scan_new(Capture *capture, const Selection *selection)
{
    if (selection->kind == STREAM_LINKS)
        migrate_links(capture);
    if (selection->kind == STREAM_ALLOCATIONS)
        recover_lacking_blocks(capture);
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){.catalog = capture_catalog(capture),
                   .schema = schema_of(selection->kind),
                   .selection = *selection,
                   .nodes = g_ptr_array_new(),
                   .heap = g_array_new(FALSE, FALSE, sizeof(Run))};
    if (selection->lanes) {
        int64_t *lanes = g_new(int64_t, selection->lane_count + 1);
        scan->selection.lanes =
            memcpy(lanes, selection->lanes, selection->lane_count * sizeof *lanes);
    }
    g_autoptr(GPtrArray) roots = catalog_roots(scan->catalog, selection);
    for (size_t i = 0; i < roots->len; i++)
        collect(scan, roots->pdata[i]);
    g_ptr_array_sort(scan->nodes, compare_latest_first);
    return scan;
}

void scan_free(Scan *scan)
{
    if (!scan)
        return;
    for (size_t i = 0; i < scan->heap->len; i++)
        chunk_release(g_array_index(scan->heap, Run, i).chunk);
    g_array_unref(scan->heap);
    g_ptr_array_unref(scan->nodes);
    g_free((void *)scan->selection.lanes);
    g_free(scan);
}

/* Moves to the first selected row from `index` on. Returns false if there is none. */
static inline bool settle(const Selection *selection, Run *run)
{
    while (run->index < run->end) {
        run->row = row_buffer_at(&run->chunk->rows, run->index);
        if (run->row->start_ns > selection->to_ns)
            return false;
        if (span_end_ns(run->row) >= selection->from_ns)
            return true;
        size_t group = run->index / REACH_ROWS;
        run->index = run->chunk->reach_ns[group] < selection->from_ns ? (group + 1) * REACH_ROWS
                                                                      : run->index + 1;
    }
    return false;
}

static inline bool precedes(const Schema *schema, const Run *a, const Run *b)
{
    if (a->row->start_ns != b->row->start_ns)
        return a->row->start_ns < b->row->start_ns;
    int order = COMPARE(row_id(schema, a->row), row_id(schema, b->row));
    return order ? order < 0 : a->offset < b->offset;
}

static void push_run(Scan *scan, Run run)
{
    g_rc_box_acquire(run.chunk);
    g_array_append_val(scan->heap, run);
    Run *heap = (Run *)scan->heap->data;
    size_t at = scan->heap->len - 1;
    for (; at > 0 && precedes(scan->schema, &run, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = run;
}

static void advance_first_run(Scan *scan)
{
    Run *heap = (Run *)scan->heap->data;
    heap->index++;
    if (!settle(&scan->selection, heap)) {
        chunk_release(heap->chunk);
        g_array_remove_index_fast(scan->heap, 0);
    }
    size_t count = scan->heap->len;
    for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(scan->schema, &heap[child + 1], &heap[child]);
        if (!precedes(scan->schema, &heap[child], &heap[at]))
            break;
        Run parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

/* The first index in (low, high] whose value in an ascending column is above `value`. */
static size_t first_above(const RowBuffer *rows, size_t column, int64_t value, size_t low,
                          size_t high)
{
    while (low + 1 < high) {
        size_t middle = (low + high) / 2;
        if (((const Field *)row_buffer_at(rows, middle))[column].integer > value)
            high = middle;
        else
            low = middle;
    }
    return high;
}

static void open_chunk(Scan *scan, Node *node)
{
    const Selection *selection = &scan->selection;
    g_autoptr(Chunk) chunk = catalog_load(scan->catalog, node);
    for (size_t first = 0, end; chunk && first < chunk->rows.count; first = end) {
        const RowBuffer *rows = &chunk->rows;
        int64_t lane = ((const Span *)row_buffer_at(rows, first))->lane;
        end = first_above(rows, 0, lane, first, rows->count);
        Run run = {.chunk = chunk, .index = first, .end = end, .offset = node->entry->offset};
        if (selection->id) {
            run.end = first_above(rows, scan->schema->id_column, selection->id, first, end);
            run.index = run.end - 1;
            if (row_id(scan->schema, row_buffer_at(rows, run.index)) != selection->id)
                continue;
        }
        if (selection_has_lane(selection, lane) && settle(selection, &run))
            push_run(scan, run);
    }
}

const void *scan_next(Scan *scan)
{
    if (scan->started && scan->heap->len > 0)
        advance_first_run(scan);
    scan->started = true;
    for (;;) {
        const Span *row = scan->heap->len ? g_array_index(scan->heap, Run, 0).row : NULL;
        Node *node = scan->nodes->len ? scan->nodes->pdata[scan->nodes->len - 1] : NULL;
        if (!node || (row && (row->start_ns < node->start_ns ||
                              schema_of(scan->selection.kind)->is_unordered)))
            return row;
        scan->nodes->len--;
        open_chunk(scan, node);
    }
}

#include "store/read/recover_allocations.h"

#include "store/read/catalog.h"

/* The two remainders of one munmap start together, so it takes the address to tell blocks apart. */
static int compare_blocks(const void *first, const void *second)
{
    const AllocationRow *a = first, *b = second;
    int order = COMPARE(a->span.lane, b->span.lane);
    order = order ? order : COMPARE(a->span.start_ns, b->span.start_ns);
    return order ? order : COMPARE(a->address, b->address);
}

static GArray *read_notes(Capture *capture, int64_t whole_until_ns)
{
    Catalog *catalog = capture_catalog(capture);
    const GPtrArray *nodes = catalog->streams[STREAM_ALLOCATIONS].unfinished;
    GArray *notes = g_array_new(false, false, sizeof(AllocationRow));
    for (size_t number = 0; number < nodes->len; number++) {
        g_autoptr(Chunk) chunk = catalog_load(catalog, nodes->pdata[number]);
        for (size_t i = 0; chunk && i < chunk->rows.count; i++) {
            AllocationRow row = *(const AllocationRow *)row_buffer_at(&chunk->rows, i);
            row.span.duration_ns = capture_end_ns(capture) - row.span.start_ns;
            if (row.span.lane >= 0 && row.span.start_ns <= whole_until_ns)
                g_array_append_val(notes, row);
        }
    }
    g_array_sort(notes, compare_blocks);
    return notes;
}

GArray *recover_allocations(Capture *capture, int64_t whole_until_ns)
{
    GArray *notes = read_notes(capture, whole_until_ns);
    if (notes->len == 0)
        return notes;
    AllocationRow *rows = (AllocationRow *)notes->data;
    g_autofree bool *came_whole = g_new0(bool, notes->len);
    Selection all = selection_of_all(STREAM_ALLOCATIONS);
    g_autoptr(Scan) scan = scan_new(capture, &all);
    for (const AllocationRow *row; (row = scan_next(scan));) {
        const AllocationRow *note = bsearch(row, rows, notes->len, sizeof *rows, compare_blocks);
        if (note)
            came_whole[note - rows] = true;
    }
    guint kept_count = 0;
    for (guint i = 0; i < notes->len; i++) {
        if (!came_whole[i])
            rows[kept_count++] = rows[i];
    }
    return g_array_set_size(notes, kept_count);
}

/* io_uring requests added up by ring. */
#include "analysis/file_io/file_io.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"name", "Ring", COLUMN_TEXT, COLUMN_SHOWN},
    {"entries", "Entries", COLUMN_COUNT, COLUMN_SHOWN},
    {"requests", "Requests", COLUMN_COUNT, COLUMN_SHOWN},
    {"read_bytes", "Read", COLUMN_BYTES, COLUMN_SHOWN},
    {"written_bytes", "Written", COLUMN_BYTES, COLUMN_SHOWN},
    {"registered", "On registered files", COLUMN_COUNT, COLUMN_SHOWN},
    {"batches", "Batches", COLUMN_COUNT, COLUMN_SHOWN},
    {"max_queue_depth", "Deepest queue", COLUMN_COUNT, COLUMN_SHOWN},
    {"mean", "Mean", COLUMN_DURATION, COLUMN_SHOWN},
    {"duration", "Longest", COLUMN_DURATION, COLUMN_SHOWN},
    {"start", "Longest at", COLUMN_TIME, COLUMN_EXTRA},
    {"ring_id", "Ring id", COLUMN_ID, COLUMN_LINK},
};

typedef struct Totals {
    int64_t count;
    int64_t time_ns;
    int64_t bytes[2]; /* read, and written */
    int64_t registered;
    int64_t batches;
    int64_t last_batch_id;
    int64_t deepest;
    Span longest;
} Totals;

static void add_to(Totals *totals, const FileIoRow *row)
{
    int64_t *bytes = &totals->bytes[row->op == FILE_OP_WRITE];
    *bytes = sum_of(*bytes, file_io_bytes(row));
    totals->count++;
    totals->time_ns = sum_of(totals->time_ns, row->span.duration_ns);
    totals->registered += !!(row->flags & FILE_IO_REGISTERED);
    totals->batches += row->batch_id && row->batch_id != totals->last_batch_id;
    totals->last_batch_id = row->batch_id;
    totals->deepest = MAX(totals->deepest, row->queue_depth);
    if (row->span.duration_ns >= totals->longest.duration_ns)
        totals->longest = row->span;
}

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    const GArray *rings = filter_visible_rows(filter, STREAM_RINGS);
    g_autofree Totals *all = g_new0(Totals, rings->len + 1);
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_RING_REQUESTS);
    for (const FileIoRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        if (file_io_counts(filter, row))
            add_to(&all[id_set_find(rings, row->span.lane)], row);
    }

    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < rings->len; i++) {
        const Totals *totals = &all[i];
        const RingRow *ring = capture_get(filter->capture, STREAM_RINGS, id_set_at(rings, i));
        if (totals->count > 0)
            TABLE_ADD(table, cell_text(file_io_ring_label(filter, ring->id)),
                      cell_integer(ring->entry_count), cell_integer(totals->count),
                      cell_integer(totals->bytes[0]), cell_integer(totals->bytes[1]),
                      cell_integer(totals->registered), cell_integer(totals->batches),
                      cell_integer(totals->deepest), cell_integer(totals->time_ns / totals->count),
                      cell_integer(totals->longest.duration_ns),
                      cell_time(filter, totals->longest.start_ns), cell_integer(ring->id));
    }
    return view_explain_absence(filter, STREAM_RING_REQUESTS, table);
}

const View rings_view = {.name = "rings", .summary = "io_uring requests by ring", .run = run};

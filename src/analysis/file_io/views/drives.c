/* What each drive did in a range, for all processes of the machine. */
#include "analysis/query/tally.h"
#include "analysis/query/view.h"
#include "base/duration.h"
#include "store/streams/rows_io.h"

static const Column columns[] = {
    {"name", "Drive", COLUMN_TEXT, COLUMN_SHOWN},
    {"requests", "Requests", COLUMN_COUNT, COLUMN_SHOWN},
    {"read_bytes", "Read", COLUMN_BYTES, COLUMN_SHOWN},
    {"written_bytes", "Written", COLUMN_BYTES, COLUMN_SHOWN},
    {"bandwidth", "A second", COLUMN_BYTES, COLUMN_SHOWN},
    {"busy_percent", "Busy", COLUMN_PERCENT, COLUMN_SHOWN},
    {"mean_queue_depth", "Mean queue", COLUMN_REAL, COLUMN_SHOWN},
    {"max_queue_depth", "Deepest queue", COLUMN_COUNT, COLUMN_SHOWN},
    {"mean", "Mean", COLUMN_DURATION, COLUMN_SHOWN},
    {"longest", "Longest", COLUMN_DURATION, COLUMN_SHOWN},
};

static void add_drive(Table *table, const Filter *filter, const DriveRow *drive)
{
    int64_t count = 0, read_bytes = 0, written_bytes = 0, deepest = 0;
    int64_t time_ns = 0, longest_ns = 0, busy_ns = 0, busy_until_ns = filter->from_ns;
    Selection selection = {STREAM_DRIVE_REQUESTS, filter->from_ns, filter->to_ns, &drive->id, 1, 0};
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const DriveRequestRow *row; !filter_cancelled(filter) && (row = scan_next(scan));
         count++) {
        read_bytes = sum_of(read_bytes, row->op == FILE_OP_READ ? row->size_bytes : 0);
        written_bytes = sum_of(written_bytes, row->op == FILE_OP_WRITE ? row->size_bytes : 0);
        deepest = MAX(deepest, row->queue_depth);
        time_ns = sum_of(time_ns, row->span.duration_ns);
        longest_ns = MAX(longest_ns, row->span.duration_ns);
        int64_t end_ns = MIN(span_end_ns(&row->span), filter->to_ns);
        busy_ns += MAX(end_ns - MAX(row->span.start_ns, busy_until_ns), 0);
        busy_until_ns = MAX(busy_until_ns, end_ns);
    }
    double length_ns = MAX(filter_length_ns(filter), 1);
    double bandwidth = (double)sum_of(read_bytes, written_bytes) * SECOND_NS / length_ns;
    if (count > 0)
        TABLE_ADD(table, cell_text(drive->name), cell_integer(count), cell_integer(read_bytes),
                  cell_integer(written_bytes), cell_integer(CLAMP(bandwidth, 0, 1e18)),
                  cell_percent(busy_ns, length_ns), cell_real(time_ns / length_ns),
                  cell_integer(deepest), cell_integer(time_ns / count), cell_integer(longest_ns));
}

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    Table *table = TABLE_NEW(columns);
    for (int64_t id = 1; id <= capture_last_id(filter->capture, STREAM_DRIVES); id++)
        add_drive(table, filter, capture_get(filter->capture, STREAM_DRIVES, id));
    return view_explain_absence(filter, STREAM_DRIVE_REQUESTS, table);
}

const View drives_view = {
    .name = "drives", .summary = "Bandwidth, queue depth and latency of each drive", .run = run};

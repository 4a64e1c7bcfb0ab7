/* The buffers that the kernel moved between kinds of memory, in order of time. */
#include "analysis/gpu/gpu.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"

static const Column columns[] = {
    {"process", "Process", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Time", COLUMN_TIME, COLUMN_SHOWN},
    {"size", "Size", COLUMN_BYTES, COLUMN_SHOWN},
    {"source", "From", COLUMN_TEXT, COLUMN_SHOWN},
    {"destination", "To", COLUMN_TEXT, COLUMN_SHOWN},
};

static void add(Table *table, const Filter *filter, const void *row)
{
    const GpuMoveRow *move = row;
    TABLE_ADD(table, cell_text(label_process(filter, move->span.lane)),
              cell_time(filter, move->span.start_ns), cell_integer(move->size_bytes),
              cell_text(move->from), cell_text(move->to));
}

LISTING_VIEW(gpu_paging_view, "gpu-paging", "Each move of a buffer between kinds of GPU memory",
             STREAM_GPU_MOVES, columns, add);

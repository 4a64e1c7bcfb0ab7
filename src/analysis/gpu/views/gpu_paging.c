/* The buffers that the kernel moved between kinds of memory, in order of time. */
#include "analysis/gpu/gpu.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"
#include "analysis/query/view.h"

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

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(GArray) lanes = g_array_ref(filter->process_ids);
    Listing listing = {filter_lane_selection(filter, STREAM_GPU_MOVES, lanes), columns,
                       G_N_ELEMENTS(columns), add, NULL};
    return listing_run(filter, &listing, error);
}

static const Parameter parameters[] = {LISTING_PARAMETER, {0}};

const View gpu_paging_view = {.name = "gpu-paging",
                              .summary = "Each move of a buffer between kinds of GPU memory",
                              .parameters = parameters,
                              .text_row_limit = 50,
                              .pages_itself = true,
                              .run = run};

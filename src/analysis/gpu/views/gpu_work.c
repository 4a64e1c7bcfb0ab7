/* Submitted batches one by one, in the order in which the GPU started them. */
#include "analysis/events/event.h"
#include "analysis/gpu/gpu.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"name", "Batch", COLUMN_TEXT, COLUMN_SHOWN},
    {"queue", "Queue", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"latency", "Latency", COLUMN_DURATION, COLUMN_SHOWN},
    {"thread", "Submitted by", COLUMN_TEXT, COLUMN_SHOWN},
    {"command_buffers", "Command buffers", COLUMN_COUNT, COLUMN_EXTRA},
    GPU_LINK_COLUMNS,
};

static void add(Table *table, const Filter *filter, const void *row)
{
    const GpuWorkRow *work = row;
    const Span *span = row;
    g_autoptr(GString) name = g_string_new(NULL);
    TABLE_ADD(table, cell_text(event_name(filter->capture, &work->event, name)),
              cell_text(gpu_queue_label(filter, span->lane)), cell_time(filter, span->start_ns),
              cell_integer(span->duration_ns), cell_integer(work->latency_ns),
              cell_text(label_thread(filter, work->submit_thread_id)),
              cell_integer(work->command_buffer_count),
              GPU_LINK_CELLS(STREAM_GPU_WORK, &work->event));
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(GArray) lanes = filter_visible_rows(filter, STREAM_GPU_QUEUES);
    Listing listing = {filter_lane_selection(filter, STREAM_GPU_WORK, lanes), columns,
                       G_N_ELEMENTS(columns), add, NULL};
    return listing_run(filter, &listing, error);
}

static const Parameter parameters[] = {LISTING_PARAMETER, {0}};

const View gpu_work_view = {.name = "gpu-work",
                            .summary = "Each batch that a GPU ran, with its latency",
                            .parameters = parameters,
                            .text_row_limit = 50,
                            .pages_itself = true,
                            .run = run};

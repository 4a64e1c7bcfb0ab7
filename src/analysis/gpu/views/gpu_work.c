/* Submitted batches one by one, in the order in which the GPU started them. */
#include "analysis/events/event.h"
#include "analysis/gpu/gpu.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"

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

LISTING_VIEW(gpu_work_view, "gpu-work", "Each batch that a GPU ran, with its latency",
             STREAM_GPU_WORK, columns, add);

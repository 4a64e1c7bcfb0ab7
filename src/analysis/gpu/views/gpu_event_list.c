/* GPU events one by one, in order of time. */
#include "analysis/events/event.h"
#include "analysis/gpu/gpu.h"
#include "analysis/query/listing.h"

static const Column columns[] = {
    {"name", "GPU event", COLUMN_TEXT, COLUMN_SHOWN},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"queue", "Queue", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"self", "Self", COLUMN_DURATION, COLUMN_SHOWN},
    {"work_id", "Batch id", COLUMN_ID, COLUMN_EXTRA},
    GPU_LINK_COLUMNS,
};

static void add(Table *table, const Filter *filter, const void *row)
{
    const GpuEventRow *region = row;
    const EventRow *event = row;
    g_autoptr(GString) name = g_string_new(NULL);
    TABLE_ADD(table, cell_text(event_name(filter->capture, event, name)),
              cell_text(gpu_event_kind_name(region->kind)),
              cell_text(gpu_queue_label(filter, event->span.lane)),
              cell_time(filter, event->span.start_ns), cell_integer(event->span.duration_ns),
              cell_integer(event_self_ns(event)), cell_id(region->work_id),
              GPU_LINK_CELLS(STREAM_GPU_EVENTS, event));
}

LISTING_VIEW(gpu_event_list_view, "gpu-event-list", "Each GPU label, render pass and present",
             STREAM_GPU_EVENTS, columns, add);

/* Markers one by one, in order of time. */
#include "analysis/events/event.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"

static const Column columns[] = {
    {"name", "Marker", COLUMN_TEXT, COLUMN_SHOWN},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Time", COLUMN_TIME, COLUMN_SHOWN},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
};

static void add(Table *table, const Filter *filter, const void *row)
{
    const MarkerRow *marker = row;
    g_autoptr(GString) name = g_string_new(NULL);
    TABLE_ADD(table, cell_text(marker_name(filter->capture, marker, name)),
              cell_text(label_thread(filter, marker->span.lane)),
              cell_time(filter, marker->span.start_ns), cell_integer(marker->span.lane));
}

LISTING_VIEW(marker_list_view, "marker-list", "Each marker, in order of time", STREAM_MARKERS,
             columns, add);

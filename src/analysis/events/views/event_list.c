/* Events one by one, in order of time. */
#include "analysis/events/event.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"

static const Column columns[] = {
    {"name", "Event", COLUMN_TEXT, COLUMN_SHOWN},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    EVENT_COLUMNS,
    {"level", "Depth", COLUMN_ID, COLUMN_EXTRA},
};

static void add(Table *table, const Filter *filter, const void *row)
{
    const EventRow *event = row;
    g_autoptr(GString) name = g_string_new(NULL);
    TABLE_ADD(table, cell_text(event_name(filter->capture, event, name)),
              cell_text(label_lane(filter, event->span.lane)), EVENT_CELLS(filter, event),
              cell_integer(event->depth));
}

LISTING_VIEW(event_list_view, "event-list", "Each event, in order of time", STREAM_EVENTS, columns,
             add);

/* Events one by one, in order of time. */
#include "analysis/events/event.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"
#include "analysis/query/view.h"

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
              cell_text(label_thread(filter, event->span.lane)), EVENT_CELLS(filter, event),
              cell_integer(event->depth));
}

static Table *run(const Filter *filter, GError **error)
{
    Listing listing = {filter_selection(filter, STREAM_EVENTS), columns, G_N_ELEMENTS(columns), add,
                       NULL};
    return listing_run(filter, &listing, error);
}

static const Parameter parameters[] = {LISTING_PARAMETER, {0}};

const View event_list_view = {.name = "event-list",
                              .summary = "Each event, in order of time",
                              .parameters = parameters,
                              .text_row_limit = 50,
                              .pages_itself = true,
                              .run = run};

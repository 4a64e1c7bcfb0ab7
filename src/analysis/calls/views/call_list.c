/* Hooked calls one by one, in order of time. */
#include "analysis/calls/function_choice.h"
#include "analysis/events/event.h"
#include "analysis/query/listing.h"

static const Column columns[] = {
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"level", "Depth", COLUMN_ID, COLUMN_SHOWN},
    EVENT_COLUMNS,
    FUNCTION_COLUMNS(COLUMN_EXTRA),
};

static void add(Table *table, const Filter *filter, const void *row)
{
    const CallRow *call = row;
    int number = TABLE_ADD(table, cell_text(label_function(filter, call->function_id)),
                           cell_text(label_thread(filter, call->span.lane)),
                           cell_integer(call->depth), EVENT_CELLS(filter, (const EventRow *)row));
    function_fill_row(filter, table, number, call->function_id);
}

LISTING_VIEW(call_list_view, "call-list", "Each call of a tracked function or in a callgraph",
             STREAM_CALLS, columns, add);

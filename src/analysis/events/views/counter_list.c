/* The values of counters one by one, in order of time. */
#include "analysis/query/label.h"
#include "analysis/query/listing.h"

static const Column columns[] = {
    {"name", "Counter", COLUMN_TEXT, COLUMN_SHOWN},
    {"process", "Process", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Time", COLUMN_TIME, COLUMN_SHOWN},
    {"value", "Value", COLUMN_REAL, COLUMN_SHOWN},
    {"counter_id", "Counter id", COLUMN_ID, COLUMN_LINK},
};

static void add(Table *table, const Filter *filter, const void *row)
{
    const CounterRow *reading = row;
    const CounterNameRow *counter = capture_counter_name(filter->capture, reading->span.lane);
    TABLE_ADD(table, cell_text(counter->name),
              cell_text(label_process(filter, counter->process_id)),
              cell_time(filter, reading->span.start_ns), cell_real(reading->value),
              cell_integer(reading->span.lane));
}

LISTING_VIEW(counter_list_view, "counter-list", "Each value of each counter, in order of time",
             STREAM_COUNTERS, columns, add);

/* The values of counters one by one, in order of time. */
#include "analysis/query/label.h"
#include "analysis/query/listing.h"
#include "analysis/query/view.h"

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

static Table *run(const Filter *filter, GError **error)
{
    Listing listing = {filter_selection(filter, STREAM_COUNTERS), columns, G_N_ELEMENTS(columns),
                       add, NULL};
    return listing_run(filter, &listing, error);
}

static const Parameter parameters[] = {LISTING_PARAMETER, {0}};

const View counter_list_view = {.name = "counter-list",
                                .summary = "Each value of each counter, in order of time",
                                .parameters = parameters,
                                .text_row_limit = 50,
                                .pages_itself = true,
                                .run = run};

/* A metric is one number that a title produces over and over: how long an event took, or the value
 * of a counter. A metric's values are read exactly where that is quick, and else from totals. */
#pragma once

#include "analysis/query/filter.h"

// clang-format off
#define METRIC_PARAMETERS                                                                          \
    {"event", PARAMETER_TEXT, "The events to measure: a name, format or glob"},        \
    {"measure", PARAMETER_CHOICE, "What to measure of each event", "duration",                     \
     "duration|execution|stall|self"},                                                             \
    {"counter", PARAMETER_TEXT, "The counter to read, in place of events"},            \
    {"gpu-event", PARAMETER_TEXT, "The GPU events to measure, in place of events"},    \
    {"gpu-work", PARAMETER_TEXT, "The GPU batches to measure, in place of events"},    \
    {"of-process-id", PARAMETER_INTEGER, "Only from this visible process"},            \
    {"budget", PARAMETER_TEXT, "Count the values above this: 16.6ms, or a number"}
// clang-format on

/* Stands for `count` values. With several, only `sum` and `peak` may be exact. */
typedef struct Reading {
    Span span;
    int64_t count;
    double sum;
    double low;
    double peak;           /* the largest value that is known to have occurred */
    const Span *peak_span; /* where the peak occurred; for events, an EventRow */
} Reading;

typedef struct Metric {
    const Filter *filter;
    bool is_counter;
    double budget;  /* NAN for none */
    bool estimated; /* a reading of several values has been visited */

    StreamKind stream;
    int measure;
    struct EventPattern *pattern;
    GArray *lanes;
    bool reads_rows;
} Metric;

/* Makes the metric that the parameters above name; by default, the title's frames. */
Metric *metric_new(const Filter *filter, GError **error);
void metric_free(Metric *metric);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Metric, metric_free)

/* The reading lasts for the call. */
typedef void ReadingVisitor(const Reading *reading, void *context);

/* Covers each value in the filter's range once, in no particular order. */
void metric_visit(Metric *metric, ReadingVisitor *visit, void *context);

/* The mean of a reading's values other than its peak. */
static inline double reading_rest_mean(const Reading *reading)
{
    return reading->count > 1 ? (reading->sum - reading->peak) / (reading->count - 1)
                              : reading->peak;
}

/* A table whose columns of COLUMN_REAL hold values of the metric, and take its kind. */
Table *metric_table_new(const Metric *metric, const Column *columns, int column_count);
Cell metric_cell(const Metric *metric, double value);

/* Adds notes on why there are no values, or why they are estimates. Returns `table`. */
Table *metric_explain(const Metric *metric, Table *table);

/* The largest value of some readings, and its place on the timeline. A zeroed Peak is empty. */
typedef struct Peak {
    bool known;
    bool lost_arguments;
    double value;
    EventRow row; /* without its further arguments; for a counter, only the span is set */
} Peak;

void peak_offer(Peak *peak, const Metric *metric, const Reading *reading);

/* Each view of a metric ends its rows with these columns. */
// clang-format off
#define PEAK_COLUMNS                                                                               \
    {"name", "Largest event", COLUMN_TEXT, COLUMN_SHOWN},                                          \
    {"start", "Largest at", COLUMN_TIME, COLUMN_SHOWN},                                            \
    {"duration", "Duration", COLUMN_DURATION, COLUMN_LINK},                                        \
    {"event_id", "Event id", COLUMN_ID, COLUMN_LINK},                                              \
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},                                            \
    {"counter_id", "Counter id", COLUMN_ID, COLUMN_LINK},                                          \
    {"element", "Element", COLUMN_TEXT, COLUMN_LINK},                                              \
    {"queue_id", "Queue id", COLUMN_ID, COLUMN_LINK}
// clang-format on
void peak_fill_row(const Peak *peak, const Metric *metric, Table *table, int row);

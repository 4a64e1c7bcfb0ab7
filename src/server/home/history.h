/* What the System Monitor has seen of one title: named series, over any length of time. */
#pragma once

#include "analysis/table/table.h"

typedef struct History History;

History *history_new(int64_t origin_ns);
void history_free(History *history);

/* Values of one series within one FEED_STEP_NS. `graph` and `unit` are static. */
typedef struct HistoryReading {
    const char *graph;
    const char *name;
    const char *unit; /* "ns", "%", "B", "B/s" or "" */
    int64_t time_ns;
    int64_t count;
    double sum;
    double peak;
} HistoryReading;

void history_add(History *history, const HistoryReading *reading);

/* For each series, up to `point_count` stretches of the range. Times are since the origin. */
Table *history_table(const History *history, int64_t from_ns, int64_t to_ns, int point_count);

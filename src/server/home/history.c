#include "server/home/history.h"

#include "protocol/feed.h"

/* When a series would pass this many steps, about an hour, all steps become twice as long. */
#define BUCKET_LIMIT 16384
#define SERIES_LIMIT 1024

typedef struct Bucket {
    float sum;
    float peak;
    uint32_t count;
} Bucket;

typedef struct Series {
    const char *graph;
    const char *unit;
    char *name;
    GArray *steps;
} Series;

struct History {
    int64_t origin_ns;
    int64_t step_ns;
    GPtrArray *series; /* in the order of their first values */
};

static void series_free(void *data)
{
    Series *series = data;
    g_free(series->name);
    g_array_unref(series->steps);
    g_free(series);
}

History *history_new(int64_t origin_ns)
{
    return g_memdup2(
        &(History){origin_ns, FEED_STEP_NS, g_ptr_array_new_with_free_func(series_free)},
        sizeof(History));
}

void history_free(History *history)
{
    if (history)
        g_ptr_array_unref(history->series);
    g_free(history);
}

static Bucket merged(Bucket a, Bucket b)
{
    return !a.count   ? b
           : !b.count ? a
                      : (Bucket){a.sum + b.sum, MAX(a.peak, b.peak), a.count + b.count};
}

static void halve(void *data, G_GNUC_UNUSED void *context)
{
    GArray *steps = ((Series *)data)->steps;
    g_array_set_size(steps, steps->len + steps->len % 2);
    Bucket *step = (Bucket *)steps->data;
    for (size_t i = 0; i < steps->len / 2; i++)
        step[i] = merged(step[2 * i], step[2 * i + 1]);
    g_array_set_size(steps, steps->len / 2);
}

static Series *find_series(History *history, const HistoryReading *reading)
{
    for (size_t i = 0; i < history->series->len; i++) {
        Series *series = history->series->pdata[i];
        if (g_str_equal(series->name, reading->name) && g_str_equal(series->graph, reading->graph))
            return series;
    }
    if (history->series->len == SERIES_LIMIT)
        return NULL;
    Series *series = g_new(Series, 1);
    *series = (Series){reading->graph, reading->unit, g_strdup(reading->name),
                       g_array_new(false, true, sizeof(Bucket))};
    g_ptr_array_add(history->series, series);
    return series;
}

void history_add(History *history, const HistoryReading *reading)
{
    int64_t time_ns = reading->time_ns - history->origin_ns;
    Series *series = time_ns >= 0 ? find_series(history, reading) : NULL;
    if (!series)
        return;
    for (; time_ns / history->step_ns >= BUCKET_LIMIT; history->step_ns *= 2)
        g_ptr_array_foreach(history->series, halve, NULL);
    size_t number = time_ns / history->step_ns;
    g_array_set_size(series->steps, MAX(series->steps->len, number + 1));
    Bucket *step = &g_array_index(series->steps, Bucket, number);
    *step = merged(*step, (Bucket){reading->sum, reading->peak, reading->count});
}

static const Column columns[] = {
    {"graph", "Graph", COLUMN_TEXT, COLUMN_SHOWN},
    {"name", "Name", COLUMN_TEXT, COLUMN_SHOWN},
    {"unit", "Unit", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"count", "Values", COLUMN_COUNT, COLUMN_SHOWN},
    {"mean", "Mean", COLUMN_REAL, COLUMN_SHOWN},
    {"peak", "Highest", COLUMN_REAL, COLUMN_SHOWN},
};

Table *history_table(const History *history, int64_t from_ns, int64_t to_ns, int point_count)
{
    Table *table = TABLE_NEW(columns);
    if (!history)
        return table;
    /* Points lie on a fixed grid, so that a graph scrolls without shimmering. */
    int64_t stride = 1;
    while ((to_ns - from_ns) / history->step_ns / stride > point_count)
        stride *= 2;
    int64_t point_ns = stride * history->step_ns;
    for (size_t i = 0; i < history->series->len; i++) {
        const Series *series = history->series->pdata[i];
        int64_t end = MIN(to_ns / history->step_ns + 1, series->steps->len);
        for (int64_t first = from_ns / point_ns * stride; first < end; first += stride) {
            Bucket point = {0};
            for (int64_t number = first; number < MIN(first + stride, end); number++)
                point = merged(point, g_array_index(series->steps, Bucket, number));
            if (point.count)
                TABLE_ADD(table, cell_text(series->graph), cell_text(series->name),
                          cell_text(series->unit), cell_integer(first * history->step_ns),
                          cell_integer(point_ns), cell_integer(point.count),
                          cell_real((double)point.sum / point.count), cell_real(point.peak));
        }
    }
    return table;
}

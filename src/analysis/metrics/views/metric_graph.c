/* A metric over time, in a bounded number of points. */
#include <math.h>

#include "analysis/metrics/metric.h"
#include "analysis/query/view.h"

#define POINT_LIMIT 10000

static const Parameter parameters[] = {
    METRIC_PARAMETERS,
    {"points", PARAMETER_INTEGER, "Cut the range into this many parts", "50"},
    {0}};

static const Column columns[] = {
    {"time", "Time", COLUMN_TIME, COLUMN_SHOWN},
    {"span", "Span", COLUMN_DURATION, COLUMN_EXTRA},
    {"count", "Count", COLUMN_COUNT, COLUMN_SHOWN},
    {"min", "Min", COLUMN_REAL, COLUMN_SHOWN},
    {"mean", "Mean", COLUMN_REAL, COLUMN_SHOWN},
    {"max", "Max", COLUMN_REAL, COLUMN_SHOWN},
    PEAK_COLUMNS,
};

typedef struct Point {
    int64_t first_ns; /* the first and the last start among its values */
    int64_t last_ns;
    double count; /* a reading of several values is shared out, so it may have a fraction */
    double sum;
    double low;
    double high;
    Peak peak;
} Point;

typedef struct Graph {
    const Metric *metric;
    int64_t from_ns;
    int64_t width_ns; /* of each point's part */
    int64_t point_count;
    Point *points;
} Graph;

static int64_t place_of(const Graph *graph, int64_t time_ns)
{
    return CLAMP((time_ns - graph->from_ns) / graph->width_ns, 0, graph->point_count - 1);
}

static void merge(Point *point, const Point *more)
{
    if (point->count == 0) {
        *point = *more;
        return;
    }
    point->first_ns = MIN(point->first_ns, more->first_ns);
    point->last_ns = MAX(point->last_ns, more->last_ns);
    point->count += more->count;
    point->sum += more->sum;
    point->low = MIN(point->low, more->low);
    point->high = MAX(point->high, more->high);
}

/* All but the peak are known only to lie somewhere in the reading's span. */
static void spread_rest(const Graph *graph, const Reading *reading)
{
    int64_t first = place_of(graph, reading->span.start_ns);
    int64_t last = place_of(graph, span_end_ns(&reading->span));
    double mean = reading_rest_mean(reading);
    for (int64_t place = first; place <= last; place++) {
        int64_t start_ns = graph->from_ns + place * graph->width_ns;
        int64_t first_ns = place == first ? reading->span.start_ns : start_ns;
        int64_t last_ns =
            place == last ? span_end_ns(&reading->span) : start_ns + graph->width_ns - 1;
        double count =
            (reading->count - 1.0) * (last_ns - first_ns + 1) / (reading->span.duration_ns + 1);
        merge(&graph->points[place],
              &(Point){first_ns, last_ns, count, count * mean, reading->low, mean, {0}});
    }
}

static void add_reading(const Reading *reading, void *context)
{
    const Graph *graph = context;
    int64_t time_ns = reading->peak_span->start_ns;
    double value = reading->peak;
    Point *point = &graph->points[place_of(graph, time_ns)];
    merge(point, &(Point){time_ns, time_ns, 1, value, value, value, {0}});
    peak_offer(&point->peak, graph->metric, reading);
    if (reading->count > 1)
        spread_rest(graph, reading);
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(Metric) metric = metric_new(filter, error);
    if (!metric)
        return NULL;
    int64_t point_count = CLAMP(filter_number(filter, "points"), 1, POINT_LIMIT);
    g_autofree Point *points = g_new0(Point, point_count);
    Graph graph = {metric, filter->from_ns, (filter->to_ns - filter->from_ns) / point_count + 1,
                   point_count, points};
    metric_visit(metric, add_reading, &graph);

    Table *table = metric_table_new(metric, columns, G_N_ELEMENTS(columns));
    for (const Point *point = points; point < points + point_count; point++) {
        if (point->count < 0.5 || filter_cancelled(filter))
            continue;
        int row = TABLE_ADD(table, cell_time(filter, point->first_ns),
                            cell_integer(point->last_ns - point->first_ns),
                            cell_integer(llround(point->count)), metric_cell(metric, point->low),
                            metric_cell(metric, point->sum / point->count),
                            metric_cell(metric, point->high));
        peak_fill_row(&point->peak, metric, table, row);
    }
    return metric_explain(metric, table);
}

const View metric_graph_view = {.name = "metric-graph",
                                .summary = "An event's times or a counter's values, over time",
                                .parameters = parameters,
                                .run = run};

/* One allocator's use and rate over time, with the title's resident size and page faults. Each
 * value is the highest of its part of the range. */
#include <math.h>

#include "analysis/memory/allocations.h"
#include "analysis/query/view.h"
#include "analysis/timeline/lookup.h"

#define POINT_LIMIT 10000
#define FIRST_GAUGE_COLUMN 2
#define GAUGE_COUNT 5

static const Column columns[] = {
    {"time", "Time", COLUMN_TIME, COLUMN_SHOWN},
    {"span", "Span", COLUMN_DURATION, COLUMN_EXTRA},
    {"in_use", "In use", COLUMN_BYTES, COLUMN_SHOWN},
    {"allocation_rate", "Allocations/s", COLUMN_COUNT, COLUMN_SHOWN},
    {"resident", "Resident", COLUMN_BYTES, COLUMN_SHOWN},
    {"fault_rate", "Page faults/s", COLUMN_COUNT, COLUMN_SHOWN},
    {"major_fault_rate", "Major/s", COLUMN_COUNT, COLUMN_SHOWN},
};

typedef struct Point {
    double high;
    double last;
    int64_t last_ns; /* 0 if the part has no reading */
} Point;

typedef struct Graph {
    int64_t from_ns;
    int64_t width_ns;
    int64_t count;
    Point *points;
} Graph;

static bool add_reading(const Summary *summary, const void *latest, void *context)
{
    Graph *graph = context;
    Point *point = &graph->points[CLAMP((summary->span.start_ns - graph->from_ns) / graph->width_ns,
                                        0, graph->count - 1)];
    point->high = fmax(point->high, summary->high);
    if (span_end_ns(&summary->span) >= point->last_ns) {
        point->last = ((const CounterRow *)latest)->value;
        point->last_ns = span_end_ns(&summary->span);
    }
    return true;
}

static void fill_column(Table *table, int column, const Filter *filter, Graph graph,
                        int64_t gauge_id)
{
    g_autofree Point *points = graph.points = g_new0(Point, graph.count);
    Selection selection =
        selection_of_lane(STREAM_COUNTERS, &gauge_id, filter->from_ns, filter->to_ns);
    scan_summaries(filter->capture, &selection, graph.width_ns / 4 + 1, add_reading, &graph);
    CounterRow before;
    double held =
        lookup_counter(filter->capture, gauge_id, filter->from_ns, &before) ? before.value : NAN;
    for (int row = 0; row < graph.count; row++) {
        double high = points[row].last_ns ? fmax(held, points[row].high) : held;
        table_set(table, row, column,
                  fabs(high) < 9e18 ? cell_integer(llround(high)) : cell_null());
        held = points[row].last_ns ? points[row].last : held;
    }
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(GArray) ids = allocators_chosen(filter, error);
    if (!ids)
        return NULL;
    const AllocatorRow *allocator =
        capture_get(filter->capture, STREAM_ALLOCATORS, ids->len ? id_set_at(ids, 0) : 0);
    const int64_t gauge_ids[GAUGE_COUNT] = {allocator->use_counter_id, allocator->rate_counter_id,
                                            memory_gauge_id(filter, RESIDENT_COUNTER_KEY),
                                            memory_gauge_id(filter, FAULTS_COUNTER_KEY),
                                            memory_gauge_id(filter, MAJOR_FAULTS_COUNTER_KEY)};
    Table *table = TABLE_NEW(columns);
    if (!gauge_ids[GAUGE_COUNT - 1])
        return memory_explain(filter, table);

    Graph graph = {.from_ns = filter->from_ns,
                   .count = CLAMP(filter_number(filter, "points"), 1, POINT_LIMIT)};
    graph.width_ns = filter_length_ns(filter) / graph.count + 1;
    for (int64_t i = 0; i < graph.count; i++)
        TABLE_ADD(table, cell_time(filter, graph.from_ns + i * graph.width_ns),
                  cell_integer(graph.width_ns));
    for (int i = 0; i < GAUGE_COUNT; i++)
        fill_column(table, FIRST_GAUGE_COLUMN + i, filter, graph, gauge_ids[i]);
    return memory_explain(filter, table);
}

static const Parameter parameters[] = {
    ALLOCATOR_PARAMETER,
    {"points", PARAMETER_INTEGER, "Cut the range into this many parts", "30"},
    {0}};

const View memory_graph_view = {
    .name = "memory-graph",
    .summary = "Memory in use, allocation rate, resident size and page faults over time",
    .parameters = parameters,
    .run = run};

/* The frame-time graph: frames in order, merged when there are more than can be drawn. */
#include "analysis/events/event.h"
#include "analysis/events/newest_frames.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"span", "Span", COLUMN_DURATION, COLUMN_SHOWN},
    {"count", "Frames", COLUMN_COUNT, COLUMN_SHOWN},
    {"mean", "Mean", COLUMN_DURATION, COLUMN_SHOWN},
    {"name", "Slowest", COLUMN_TEXT, COLUMN_SHOWN},
    {"longest_start", "At", COLUMN_TIME, COLUMN_EXTRA},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"event_id", "Event id", COLUMN_ID, COLUMN_LINK},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
};

#define POINT_LIMIT 20000

typedef struct Point {
    int64_t start_ns;
    int64_t end_ns;
    int64_t count;
    int64_t duration_ns; /* the sum */
    EventRow longest;
} Point;

typedef struct Graph {
    const Filter *filter;
    int64_t point_count;
    Point *buckets;    /* of equal lengths of time */
    GArray *unmerged;  /* of Point, until there are too many */
    bool takes_newest; /* only the frames that ended in the range */
} Graph;

static bool add_frames(const EventTotal *total, void *context)
{
    Graph *graph = context;
    if (graph->takes_newest &&
        (total->longest.truncated || !newest_has_time(graph->filter, span_end_ns(&total->span))))
        return true;
    Point point = {total->span.start_ns, span_end_ns(&total->span), total->count,
                   total->duration_ns, total->longest};
    point.longest.more_arguments = NULL;
    if (graph->unmerged->len <= graph->point_count)
        g_array_append_val(graph->unmerged, point);

    const Filter *filter = graph->filter;
    double share =
        (double)(point.start_ns - filter->from_ns) / (filter->to_ns - filter->from_ns + 1);
    Point *bucket =
        &graph->buckets[(int64_t)CLAMP(share * graph->point_count, 0, graph->point_count - 1)];
    if (bucket->count == 0) {
        *bucket = point;
        return true;
    }
    bucket->start_ns = MIN(bucket->start_ns, point.start_ns);
    bucket->end_ns = MAX(bucket->end_ns, point.end_ns);
    bucket->count = sum_of(bucket->count, point.count);
    bucket->duration_ns = sum_of(bucket->duration_ns, point.duration_ns);
    if (point.longest.span.duration_ns > bucket->longest.span.duration_ns)
        bucket->longest = point.longest;
    return true;
}

static void add_point(Table *table, const Filter *filter, const Point *point)
{
    const EventRow *longest = &point->longest;
    TABLE_ADD(table, cell_time(filter, point->start_ns),
              cell_integer(point->end_ns - point->start_ns), cell_integer(point->count),
              cell_integer(point->duration_ns / point->count),
              cell_text(event_full_name(filter, STREAM_EVENTS, longest)),
              cell_time(filter, longest->span.start_ns), cell_integer(longest->span.duration_ns),
              cell_integer(longest->id), cell_integer(longest->span.lane));
}

static Table *run(const Filter *filter, GError **error)
{
    int64_t point_count = filter_number(filter, "points");
    point_count = CLAMP(point_count, 1, POINT_LIMIT);
    g_autofree Point *buckets = g_new0(Point, point_count);
    g_autoptr(GArray) unmerged = g_array_new(FALSE, FALSE, sizeof(Point));
    FrameSet frames = newest_frames_choose(filter);
    frame_set_visit(
        &frames, filter, add_frames,
        &(Graph){filter, point_count, buckets, unmerged, filter_number(filter, "newest")});

    bool all_fit = unmerged->len <= point_count;
    const Point *points = all_fit ? &g_array_index(unmerged, Point, 0) : buckets;
    Table *table = TABLE_NEW(columns);
    for (int64_t i = 0; i < (all_fit ? unmerged->len : point_count); i++) {
        if (points[i].count > 0)
            add_point(table, filter, &points[i]);
    }
    table_sort(table, "start", error);
    return frame_set_explain_absence(&frames, filter, table);
}

static const Parameter parameters[] = {
    FRAME_SET_PARAMETER,
    NEWEST_PARAMETER,
    {"points", PARAMETER_INTEGER, "Merge frames into at most this many rows", "1000"},
    {0}};

const View frame_times_view = {.name = "frame-times",
                               .summary = "Frame times in order, for a graph",
                               .parameters = parameters,
                               .run = run};

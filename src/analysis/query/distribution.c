#include "analysis/query/distribution.h"

#include <math.h>

#include "analysis/query/tally.h"

/* Up to here each duration is kept. Past it they are counted in buckets that are 0.4% wide. */
#define POINT_LIMIT 100000
#define BUCKET_BITS 8
#define BUCKET_COUNT (64 << BUCKET_BITS)

typedef struct Point {
    int64_t duration_ns;
    int64_t count;
} Point;

static int bucket_of(int64_t duration_ns)
{
    int shift = MAX((int)g_bit_storage(duration_ns) - BUCKET_BITS - 1, 0);
    return (shift << BUCKET_BITS) + (int)(duration_ns >> shift);
}

static void add_to_bucket(GArray *buckets, Point point)
{
    Point *bucket = &g_array_index(buckets, Point, bucket_of(point.duration_ns));
    *bucket = (Point){point.duration_ns, sum_of(bucket->count, point.count)};
}

static void change_to_buckets(Distribution *distribution)
{
    g_autoptr(GArray) points = distribution->points;
    distribution->points = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Point)), BUCKET_COUNT);
    for (guint i = 0; i < points->len; i++)
        add_to_bucket(distribution->points, g_array_index(points, Point, i));
    distribution->in_buckets = distribution->estimated = true;
}

static void add_point(Distribution *distribution, int64_t duration_ns, int64_t count)
{
    Point point = {MAX(duration_ns, 0), count};
    if (!distribution->points)
        distribution->points = g_array_new(FALSE, FALSE, sizeof(Point));
    if (distribution->points->len == POINT_LIMIT)
        change_to_buckets(distribution);
    if (distribution->in_buckets)
        add_to_bucket(distribution->points, point);
    else
        g_array_append_val(distribution->points, point);
    distribution->count = sum_of(distribution->count, count);
}

void distribution_add(Distribution *distribution, const EventTotal *total)
{
    int64_t longest_ns = total->longest.span.duration_ns;
    add_point(distribution, longest_ns, 1);
    if (total->count > 1)
        add_point(distribution, total->shortest_ns, 1);
    if (total->count > 2) {
        double rest_ns = (double)total->duration_ns - longest_ns - total->shortest_ns;
        double mean_ns = rest_ns / (total->count - 2);
        add_point(distribution, llround(CLAMP(mean_ns, 0, longest_ns)), total->count - 2);
        distribution->estimated |= total->shortest_ns != longest_ns;
    }
}

static int compare_points(const void *left, const void *right)
{
    const Point *a = left, *b = right;
    return COMPARE(a->duration_ns, b->duration_ns);
}

int64_t distribution_percentile(Distribution *distribution, int percent)
{
    if (!distribution->points)
        return 0;
    if (!distribution->in_buckets && distribution->sorted_count != distribution->count)
        g_array_sort(distribution->points, compare_points);
    distribution->sorted_count = distribution->count;
    double rank = ceil((double)distribution->count * percent / 100);
    const Point *point = &g_array_index(distribution->points, Point, 0);
    for (guint i = 1; i < distribution->points->len && (rank -= point->count) > 0; i++)
        point++;
    return point->duration_ns;
}

void distribution_clear(Distribution *distribution)
{
    g_clear_pointer(&distribution->points, g_array_unref);
}

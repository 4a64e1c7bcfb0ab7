/* A metric in one row: its mean, its percentiles, and how often it broke its budget. */
#include <math.h>

#include "analysis/metrics/metric.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

/* Up to this count each value is kept. Then neighbours merge, which moves a percentile by a rank of
 * about one in KEPT_AFTER_MERGE. */
#define KEPT_LIMIT 200000
#define KEPT_AFTER_MERGE 10000

static const Column columns[] = {
    {"count", "Count", COLUMN_COUNT, COLUMN_SHOWN},
    {"min", "Min", COLUMN_REAL, COLUMN_SHOWN},
    {"mean", "Mean", COLUMN_REAL, COLUMN_SHOWN},
    {"median", "Median", COLUMN_REAL, COLUMN_SHOWN},
    {"p95", "95%", COLUMN_REAL, COLUMN_SHOWN},
    {"p99", "99%", COLUMN_REAL, COLUMN_SHOWN},
    {"max", "Max", COLUMN_REAL, COLUMN_SHOWN},
    {"over_budget", "Over budget", COLUMN_COUNT, COLUMN_SHOWN},
    PEAK_COLUMNS,
};

typedef struct Kept {
    double value;
    double count;
} Kept;

typedef struct Stats {
    const Metric *metric;
    int64_t count;
    int64_t over_count;
    double sum;
    double low;
    Peak peak;
    GArray *kept;
    bool merged;
} Stats;

static int compare_kept(const void *left, const void *right)
{
    const Kept *a = left, *b = right;
    return COMPARE(a->value, b->value);
}

static void merge_neighbours(Stats *stats)
{
    g_array_sort(stats->kept, compare_kept);
    Kept *kept = &g_array_index(stats->kept, Kept, 0);
    Kept *last = kept;
    for (const Kept *next = kept + 1; next < kept + stats->kept->len; next++) {
        if (last->count + next->count > (double)stats->count / KEPT_AFTER_MERGE) {
            *++last = *next;
            continue;
        }
        last->count += next->count;
        last->value += (next->value - last->value) * next->count / last->count;
    }
    g_array_set_size(stats->kept, last - kept + 1);
    stats->merged = true;
}

static void add_values(Stats *stats, double value, int64_t count)
{
    if (stats->kept->len == KEPT_LIMIT)
        merge_neighbours(stats);
    g_array_append_vals(stats->kept, &(Kept){value, count}, 1);
    stats->count = sum_of(stats->count, count);
    if (value > stats->metric->budget)
        stats->over_count = sum_of(stats->over_count, count);
}

static void add_reading(const Reading *reading, void *context)
{
    Stats *stats = context;
    stats->sum += reading->sum;
    stats->low = MIN(stats->low, reading->low);
    peak_offer(&stats->peak, stats->metric, reading);
    add_values(stats, reading->peak, 1);
    if (reading->count > 1)
        add_values(stats, reading_rest_mean(reading), reading->count - 1);
}

/* The least value that `percent` of the values do not exceed. */
static Cell percentile(const Stats *stats, int percent)
{
    double rank = ceil((double)stats->count * percent / 100);
    const Kept *kept = &g_array_index(stats->kept, Kept, 0);
    for (guint i = 1; i < stats->kept->len && (rank -= kept->count) > 0; i++)
        kept++;
    return metric_cell(stats->metric, kept->value);
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(Metric) metric = metric_new(filter, error);
    if (!metric)
        return NULL;
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(Kept));
    Stats stats = {.metric = metric, .low = INFINITY, .kept = kept};
    metric_visit(metric, add_reading, &stats);

    Table *table = metric_table_new(metric, columns, G_N_ELEMENTS(columns));
    if (stats.count == 0)
        return metric_explain(metric, table);
    g_array_sort(kept, compare_kept);
    int row = TABLE_ADD(table, cell_integer(stats.count), metric_cell(metric, stats.low),
                        metric_cell(metric, stats.sum / stats.count), percentile(&stats, 50),
                        percentile(&stats, 95), percentile(&stats, 99),
                        metric_cell(metric, stats.peak.value),
                        cell_if(!isnan(metric->budget), cell_integer(stats.over_count)));
    peak_fill_row(&stats.peak, metric, table, row);
    if (stats.merged && !metric->estimated)
        table_note(table, "The percentiles are close estimates; a narrower range is exact.");
    return metric_explain(metric, table);
}

const View metric_stats_view = {.name = "metric-stats",
                                .summary = "The mean and percentiles of an event or a counter",
                                .parameters = PARAMETERS(METRIC_PARAMETERS),
                                .run = run};

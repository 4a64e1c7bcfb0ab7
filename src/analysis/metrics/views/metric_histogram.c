/* How a metric's values are spread. */
#include <math.h>

#include "analysis/metrics/metric.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

#define BIN_LIMIT 1000

/* With the mean this low in the range, even bins would put nearly all values in the first few. */
#define LOGARITHMIC_BELOW_SHARE 0.125

static const Parameter parameters[] = {
    METRIC_PARAMETERS, {"bins", PARAMETER_INTEGER, "At most this many bins", "20"}, {0}};

static const Column columns[] = {
    {"from", "From", COLUMN_REAL, COLUMN_SHOWN},
    {"to", "To", COLUMN_REAL, COLUMN_SHOWN},
    {"count", "Count", COLUMN_COUNT, COLUMN_SHOWN},
    {"percent", "Share", COLUMN_PERCENT, COLUMN_SHOWN},
    PEAK_COLUMNS,
};

/* Holds values from `from` up to the next bin's; the last one holds the highest too. */
typedef struct Bin {
    double from;
    int64_t count;
    Peak peak;
} Bin;

typedef struct Histogram {
    const Metric *metric;
    int64_t count;
    double sum;
    double low;
    double high;
    GArray *bins;
} Histogram;

static void find_limits(const Reading *reading, void *context)
{
    Histogram *histogram = context;
    histogram->count = sum_of(histogram->count, reading->count);
    histogram->sum += reading->sum;
    histogram->low = MIN(histogram->low, reading->low);
    histogram->high = MAX(histogram->high, reading->peak);
}

static Bin *bin_at(const Histogram *histogram, guint place)
{
    return &g_array_index(histogram->bins, Bin, place);
}

static void make_bins(Histogram *histogram, int bin_count)
{
    double low = histogram->low, high = histogram->high;
    double mean = histogram->sum / histogram->count;
    bool logarithmic = low > 0 && mean - low < (high - low) * LOGARITHMIC_BELOW_SHARE;
    for (int i = 0; i < bin_count; i++) {
        double share = (double)i / bin_count;
        Bin bin = {.from = logarithmic ? low * pow(high / low, share) : low + (high - low) * share};
        if (!histogram->metric->is_counter)
            bin.from = round(bin.from);
        if (i == 0 || bin.from > bin_at(histogram, histogram->bins->len - 1)->from)
            g_array_append_val(histogram->bins, bin);
    }
}

static Bin *bin_of(const Histogram *histogram, double value)
{
    guint first = 0;
    for (guint end = histogram->bins->len; end - first > 1;) {
        guint middle = (first + end) / 2;
        if (bin_at(histogram, middle)->from <= value)
            first = middle;
        else
            end = middle;
    }
    return bin_at(histogram, first);
}

static void add_reading(const Reading *reading, void *context)
{
    const Histogram *histogram = context;
    Bin *bin = bin_of(histogram, reading->peak);
    bin->count = sum_of(bin->count, 1);
    peak_offer(&bin->peak, histogram->metric, reading);
    if (reading->count > 1) {
        bin = bin_of(histogram, reading_rest_mean(reading));
        bin->count = sum_of(bin->count, reading->count - 1);
    }
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(Metric) metric = metric_new(filter, error);
    if (!metric)
        return NULL;
    g_autoptr(GArray) bins = g_array_new(FALSE, FALSE, sizeof(Bin));
    Histogram histogram = {.metric = metric, .low = INFINITY, .high = -INFINITY, .bins = bins};
    metric_visit(metric, find_limits, &histogram);
    if (histogram.count > 0) {
        make_bins(&histogram, CLAMP(filter_number(filter, "bins"), 1, BIN_LIMIT));
        metric_visit(metric, add_reading, &histogram);
    }

    Table *table = metric_table_new(metric, columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < bins->len; i++) {
        const Bin *bin = bin_at(&histogram, i);
        double to = i + 1 < bins->len ? bin[1].from : histogram.high;
        int row = TABLE_ADD(table, metric_cell(metric, bin->from), metric_cell(metric, to),
                            cell_integer(bin->count), cell_percent(bin->count, histogram.count));
        peak_fill_row(&bin->peak, metric, table, row);
    }
    return metric_explain(metric, table);
}

const View metric_histogram_view = {.name = "metric-histogram",
                                    .summary = "How an event's times or a counter's values spread",
                                    .parameters = parameters,
                                    .run = run};

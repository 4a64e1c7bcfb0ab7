#include "analysis/compare/histograms.h"

#include <math.h>

#include "analysis/compare/estimate.h"

/* One hitch would otherwise squeeze all else into the first bar. */
#define SHOWN_PERCENT 98

static GArray *sorted_values(const GArray *runs)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < runs->len; i++) {
        const GArray *kept = g_array_index(runs, RunValues, i).kept;
        if (kept)
            g_array_append_vals(values, kept->data, kept->len);
    }
    g_array_sort(values, statistic_order);
    return values;
}

Histograms histograms_of(GArray *const runs[2])
{
    Histograms histograms = {.from = INFINITY, .to = -INFINITY};
    GArray *values[2];
    for (int side = 0; side < 2; side++) {
        values[side] = sorted_values(runs[side]);
        if (values[side]->len == 0)
            continue;
        guint last = (values[side]->len - 1) * SHOWN_PERCENT / 100;
        histograms.from = MIN(histograms.from, g_array_index(values[side], double, 0));
        histograms.to = MAX(histograms.to, g_array_index(values[side], double, last));
    }
    for (int side = 0; side < 2; side++) {
        for (guint i = 0; i < values[side]->len; i++) {
            double place = (g_array_index(values[side], double, i) - histograms.from) /
                           (histograms.to - histograms.from);
            histograms.counts[side][place > 0 ? (int)MIN(place * BAR_COUNT, BAR_COUNT - 1) : 0]++;
        }
        g_array_unref(values[side]);
    }
    return histograms;
}

char *histogram_numbers(const int *counts)
{
    GString *text = g_string_new(NULL);
    for (int bar = 0; bar < BAR_COUNT; bar++)
        g_string_append_printf(text, "%s%d", bar ? " " : "", counts[bar]);
    return g_string_free(text, FALSE);
}

char *histogram_picture(const int *counts)
{
    static const char *const heights[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double most = 1;
    for (int bar = 0; bar < BAR_COUNT; bar += 2)
        most = MAX(most, counts[bar] + counts[bar + 1]);
    GString *text = g_string_new(NULL);
    for (int bar = 0; bar < BAR_COUNT; bar += 2)
        g_string_append(text, heights[(int)ceil(8 * (counts[bar] + counts[bar + 1]) / most)]);
    return g_string_free(text, FALSE);
}

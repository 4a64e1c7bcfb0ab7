#include "analysis/query/statistic.h"

#include <math.h>

#include "base/error.h"

bool statistic_parse(const char *text, Statistic *statistic, GError **error)
{
    static const Statistic named[] = {
        {false, 100, "max"}, {false, 0, "min"}, {true, 0, "mean"}, {false, 50, "median"}};
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++) {
        *statistic = named[i];
        if (g_ascii_strcasecmp(text, named[i].name) == 0)
            return true;
    }
    char *end = NULL;
    if (g_ascii_tolower(*text) == 'p' && g_ascii_isdigit(text[1]))
        statistic->percent = g_ascii_strtod(text + 1, &end);
    g_snprintf(statistic->name, sizeof statistic->name, "p%g", statistic->percent);
    return (end && !*end && statistic->percent <= 100) ||
           error_set(
               error,
               "\"%s\" is not a statistic; give max, min, mean, median, or a percentile such as p99",
               text);
}

int statistic_order(const void *first, const void *second)
{
    return (*(const double *)first > *(const double *)second) -
           (*(const double *)first < *(const double *)second);
}

double statistic_rank(const Statistic *statistic, double count)
{
    /* The nudge keeps 99.9% of 1,000 from rounding up past 999. */
    return CLAMP(ceil(statistic->percent * count / 100 - 1e-9), 1, count);
}

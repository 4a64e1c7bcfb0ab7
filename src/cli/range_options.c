#include "cli/range_options.h"

#include "analysis/query/parameter.h"

GHashTable *range_options_map(const RangeOptions *range)
{
    g_autofree char *processes = range->processes ? g_strjoinv(",", range->processes) : NULL;
    g_autofree char *threads = range->threads ? g_strjoinv(",", range->threads) : NULL;
    GHashTable *options = options_new();
    options_set(options, "from", range->from);
    options_set(options, "to", range->to);
    options_set(options, "process", processes);
    options_set(options, "thread", threads);
    return options;
}

void range_options_clear(RangeOptions *range)
{
    g_free(range->from);
    g_free(range->to);
    g_strfreev(range->processes);
    g_strfreev(range->threads);
}

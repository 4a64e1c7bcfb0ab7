/* What a trace adds up to, and the caches that were simulated. */
#include "analysis/instructions/cost_columns.h"

static const Column columns[] = {
    {"fact", "Fact", COLUMN_TEXT, COLUMN_SHOWN},
    {"value", "Value", COLUMN_TEXT, COLUMN_SHOWN},
    {"count", "Count", COLUMN_COUNT, COLUMN_EXTRA},
    {"option", "Option", COLUMN_TEXT, COLUMN_LINK},
    {"geometry", "Geometry", COLUMN_TEXT, COLUMN_LINK},
};

static double percent(int64_t part, int64_t whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

static const char *describe_mix(const Filter *filter, const int64_t *total)
{
    static const char *const names[CLASS_COUNT] = {"moves",    "integer",         "float", "vector",
                                                   "branches", "calls and jumps", "other"};
    const char *text = "";
    for (int i = 0; i < CLASS_COUNT; i++) {
        double share = percent(total[COST_MIX + i], total[COST_INSTRUCTIONS]);
        if (share >= 0.5)
            text = label_printf(filter, "%s%s%.0f%% %s", text, *text ? ", " : "", share, names[i]);
    }
    return text;
}

static void add_caches(Table *table, const Filter *filter, const TraceProfile *profile)
{
    static const char *const options[] = CACHE_LEVEL_NAMES;
    static const char *const titles[] = {"L1 code", "L1 data", "L2", "Last level", "Data TLB"};
    for (int level = 0; level < CACHE_LEVEL_COUNT; level++) {
        CacheShape shape = profile->geometry.of[level];
        int64_t count = profile->total.of[COST_MISSES + level];
        bool in_k = level != CACHE_TLB && shape.size % 1024 == 0;
        TABLE_ADD(
            table, cell_text(titles[level]),
            cell_text(label_printf(filter, "%s (%s)",
                                   label_count(filter, count, "simulated miss", "simulated misses"),
                                   geometry_label(filter, &profile->geometry, level))),
            cell_integer(count), cell_text(options[level]),
            cell_text(label_printf(filter, "%ld%s,%ld", in_k ? shape.size / 1024 : shape.size,
                                   in_k ? "K" : "", shape.way_count)));
    }
}

static void add(Table *table, const char *fact, const char *value, Cell count)
{
    TABLE_ADD(table, cell_text(fact), cell_text(value), count);
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(TraceProfile) profile = trace_profile_get(filter, error);
    Table *table = profile ? TABLE_NEW(columns) : NULL;
    if (!table || !trace_is_present(filter, table))
        return table;
    const TraceRow *trace = trace_of(filter->capture);
    const int64_t *total = profile->total.of;
    add(table, "Traced",
        label_printf(filter, "%s%s, on %s", *trace->subject ? "a call of " : "from PIXBeginCapture",
                     trace->subject, label_thread(filter, trace->thread_id)),
        cell_null());
    add(table, "Ended", trace->ending, cell_null());
    add(table, "Ran", label_count(filter, total[COST_INSTRUCTIONS], "instruction", "instructions"),
        cell_integer(total[COST_INSTRUCTIONS]));
    add(table, "Mix", describe_mix(filter, total), cell_null());
    add(table, "Memory",
        label_printf(filter, "%s and %s, on %s",
                     label_count(filter, total[COST_READS], "read", "reads"),
                     label_count(filter, total[COST_WRITES], "write", "writes"),
                     label_count(filter, profile->pages->len, "page", "pages")),
        cell_integer(total[COST_READS] + total[COST_WRITES]));
    add(table, "Line use",
        label_printf(filter, "%.1f%% of the bytes fetched; %s a line",
                     percent(total[COST_USED_BYTES], total[COST_L1D_MISSES] * CACHE_LINE_BYTES),
                     label_count(filter, total[COST_SPLITS], "access splits", "accesses split")),
        cell_null());
    add_caches(table, filter, profile);
    return table;
}

const View trace_totals_view = {.name = "trace-totals",
                                .summary = "A trace's totals, and the caches that are simulated",
                                .parameters = PARAMETERS(GEOMETRY_PARAMETERS),
                                .run = run};

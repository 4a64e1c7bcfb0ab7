/* Names the top problems of a trace in plain words. */
#include "analysis/instructions/cost_columns.h"

static const Column columns[] = {
    {"text", "Finding", COLUMN_TEXT, COLUMN_SHOWN},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
    {"line", "Line", COLUMN_ID, COLUMN_LINK},
};

/* Fewer events than this are no problem, whatever their rate. */
#define LEAST_COUNT 200

#define WASTEFUL_LIMIT 3
#define POOR_USE_PERCENT 50
#define LEAST_SHARE_PERCENT 10 /* of a trace's misses or instructions, to name a function */
#define SCALAR_PERCENT 30

/* A kind of event that is a problem when there is one in so many instructions. */
static const struct {
    int cost;
    int spacing;
    const char *one;
    const char *many;
    const char *advice;
} rates[] = {
    {COST_MISSES + CACHE_L2, 500, "line comes from beyond the L2 cache",
     "lines come from beyond the L2 cache",
     "Touch less data, or finish with one part of it before the next."},
    {COST_MISSES + CACHE_TLB, 2000, "access misses the TLB", "accesses miss the TLB",
     "Keep what is used together on fewer pages, or use huge pages."},
    {COST_SPLITS, 200, "access straddles two cache lines", "accesses straddle two cache lines",
     "Align the data to the size of the accesses."},
    {COST_MISSES + CACHE_L1I, 200, "line of code misses the L1 cache",
     "lines of code miss the L1 cache", "Inline less, or move the code that seldom runs aside."},
};

typedef struct Findings {
    Table *table;
    const Filter *filter;
    const int64_t *total;
    GArray *functions;
} Findings;

static double percent(int64_t part, int64_t whole)
{
    return 100.0 * (double)part / (double)MAX(whole, 1);
}

static int64_t weigh(const TraceFunction *function, int cost)
{
    return cost == COST_USED_BYTES ? wasted_bytes(&function->costs) : function->costs.of[cost];
}

static int compare_functions(const void *first, const void *second, void *cost)
{
    int64_t a = weigh(first, *(int *)cost), b = weigh(second, *(int *)cost);
    return COMPARE(b, a);
}

/* Sorts the functions by a cost, or for COST_USED_BYTES by what they waste. */
static const TraceFunction *rank(const Findings *findings, int cost)
{
    g_array_sort_with_data(findings->functions, compare_functions, &cost);
    return &g_array_index(findings->functions, TraceFunction, 0);
}

static const char *name_of(const Findings *findings, const TraceFunction *function)
{
    return label_function(findings->filter, function->function_id);
}

static void add(const Findings *findings, const TraceFunction *function, int64_t line,
                const char *text)
{
    TABLE_ADD(findings->table, cell_text(text), cell_id(function->function_id), cell_id(line));
}

static const char *data_in_words(const Filter *filter, int64_t data_id)
{
    const DataRow *row = capture_get(filter->capture, STREAM_DATA, data_id);
    return row->kind == DATA_VARIABLE || row->kind == DATA_FILE ? row->name
           : row->kind == DATA_STACK                            ? "the stack"
           : row->kind == DATA_MODULE                           ? "globals"
                                                                : "the heap";
}

static void find_waste(const Findings *findings)
{
    const Filter *filter = findings->filter;
    const TraceFunction *function = rank(findings, COST_USED_BYTES);
    for (guint i = 0; i < MIN(findings->functions->len, WASTEFUL_LIMIT); i++, function++) {
        const int64_t *costs = function->costs.of;
        int64_t miss_count = costs[COST_L1D_MISSES];
        double used = percent(costs[COST_USED_BYTES], miss_count * CACHE_LINE_BYTES);
        double share = percent(miss_count, findings->total[COST_L1D_MISSES]);
        if (miss_count < LEAST_COUNT || used >= POOR_USE_PERCENT || share < LEAST_SHARE_PERCENT)
            continue;
        const LocationRow *location = site_own_location(filter->capture, function->most_wasteful);
        const char *place = location_label(filter, location);
        add(findings, function, location->line,
            label_printf(
                filter,
                "%s uses only %.0f%% of the bytes in the %s that it fetches, which are "
                "%.0f%% of the simulated L1 data misses. Most is wasted on %s%s%s. Put the "
                "fields that it needs side by side, and visit them in order.",
                name_of(findings, function), used,
                label_count(filter, miss_count, "cache line", "cache lines"), share,
                data_in_words(filter, function->most_wasteful->data_id), place ? ", at " : "",
                place ? place : ""));
    }
}

static void find_rates(const Findings *findings)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
        int64_t count = findings->total[rates[i].cost];
        int64_t spacing = findings->total[COST_INSTRUCTIONS] / MAX(count, 1);
        if (count < LEAST_COUNT || spacing > rates[i].spacing)
            continue;
        const TraceFunction *top = rank(findings, rates[i].cost);
        add(findings, top, 0,
            label_printf(findings->filter,
                         "%s%s, one in %ld instructions; %.0f%% of them in %s. %s",
                         label_count(findings->filter, count, rates[i].one, rates[i].many),
                         rates[i].cost == COST_SPLITS ? "" : " (simulated)", MAX(spacing, 1),
                         percent(top->costs.of[rates[i].cost], count), name_of(findings, top),
                         rates[i].advice));
    }
}

static void find_work(const Findings *findings)
{
    const Filter *filter = findings->filter;
    int64_t all = findings->total[COST_INSTRUCTIONS];
    const TraceFunction *top = rank(findings, COST_INSTRUCTIONS);
    const int64_t *costs = top->costs.of;
    double scalar = percent(costs[COST_MIX + CLASS_FLOAT], costs[COST_INSTRUCTIONS]);
    add(findings, top, 0,
        label_printf(filter, "%s runs %.0f%% of the %s, in %s.%s%s", name_of(findings, top),
                     percent(costs[COST_INSTRUCTIONS], all),
                     label_count(filter, all, "instruction", "instructions"),
                     label_count(filter, top->calls, "call", "calls"),
                     scalar < SCALAR_PERCENT
                         ? ""
                         : label_printf(filter,
                                        " Of those, %.0f%% work on one number at a time, "
                                        "where vectors would do several.",
                                        scalar),
                     findings->table->row_count ? "" : " No problem with the caches stands out."));
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(TraceProfile) profile = trace_profile_get(filter, error);
    Table *table = profile ? TABLE_NEW(columns) : NULL;
    if (!table || !trace_is_present(filter, table) || !profile->sites->len)
        return table;
    g_autoptr(GArray) functions = trace_profile_functions(profile);
    Findings findings = {table, filter, profile->total.of, functions};
    find_waste(&findings);
    find_rates(&findings);
    find_work(&findings);
    return table;
}

const View trace_findings_view = {.name = "trace-findings",
                                  .summary = "A trace's top problems, in plain words",
                                  .parameters = PARAMETERS(GEOMETRY_PARAMETERS),
                                  .run = run};

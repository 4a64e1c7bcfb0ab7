/* How the times of one function's calls are spread. */
#include <inttypes.h>
#include <math.h>

#include "analysis/calls/cost_table.h"
#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"

#define BARS_PER_DOUBLING 4

/* Outliers take this many times the median, and are at most this share of the calls, and at most
 * the root of their number. */
#define OUTLIER_FACTOR 3
#define OUTLIER_PERCENT 10

static const Column columns[] = {
    {"from", "From", COLUMN_DURATION, COLUMN_SHOWN},
    {"to", "To", COLUMN_DURATION, COLUMN_SHOWN},
    {"calls", "Calls", COLUMN_COUNT, COLUMN_SHOWN},
    {"percent", "Share", COLUMN_PERCENT, COLUMN_SHOWN},
    {"outlier", "Outlier", COLUMN_FLAG, COLUMN_SHOWN},
    {"median", "Median", COLUMN_FLAG, COLUMN_LINK},
    {"start", "Longest at", COLUMN_TIME, COLUMN_EXTRA},
    {"duration", "Longest", COLUMN_DURATION, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"event_id", "Call id", COLUMN_ID, COLUMN_LINK},
};

typedef struct Bar {
    int64_t from_ns;
    int64_t to_ns;
    int64_t calls;
    Span longest;
    int64_t longest_id; /* 0 if the capture has no single calls */
} Bar;

typedef struct Histogram {
    int64_t function_id;
    GTree *bars;    /* each is its own key */
    bool is_stored; /* the recorder counted the calls */
    int64_t calls;
} Histogram;

static int compare_bars(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    const Bar *a = left, *b = right;
    return COMPARE(a->from_ns, b->from_ns);
}

static Bar *add_calls(Histogram *histogram, Bar like)
{
    Bar *bar = g_tree_lookup(histogram->bars, &like);
    if (bar) {
        bar->calls = sum_of(bar->calls, like.calls);
    } else {
        bar = g_memdup2(&like, sizeof like);
        g_tree_insert(histogram->bars, bar, bar);
    }
    histogram->calls = sum_of(histogram->calls, like.calls);
    return bar;
}

static Bar *count_calls(Histogram *histogram, int64_t duration_ns, int64_t count)
{
    int doublings = (int)g_bit_storage(MAX(duration_ns, 1)) - 1;
    int64_t width_ns = MAX(1, (INT64_C(1) << doublings) / BARS_PER_DOUBLING);
    int64_t from_ns = duration_ns - duration_ns % width_ns;
    return add_calls(histogram, (Bar){from_ns, from_ns + width_ns, .calls = count});
}

static Bar *find_bar(const Histogram *histogram, int64_t duration_ns)
{
    GTreeNode *after = g_tree_upper_bound(histogram->bars, &(Bar){.from_ns = duration_ns});
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(histogram->bars);
    Bar *bar = node ? g_tree_node_value(node) : NULL;
    return bar && duration_ns <= bar->to_ns ? bar : NULL;
}

static bool add_total(const EventTotal *total, void *context)
{
    Histogram *histogram = context;
    const CallRow *call = &(CallRow){total->longest.span, total->longest.id,
                                     .paused_ns = total->longest.first_argument};
    if (total->longest.site_id != histogram->function_id ||
        (total->count == 1 && total->longest.truncated))
        return true;
    int64_t duration_ns =
        call->span.duration_ns - CLAMP(call->paused_ns, 0, call->span.duration_ns);
    Bar *bar = histogram->is_stored ? find_bar(histogram, duration_ns)
                                    : count_calls(histogram, duration_ns, 1);
    if (bar && (!bar->longest_id || call->span.duration_ns > bar->longest.duration_ns)) {
        bar->longest = call->span;
        bar->longest_id = call->id;
    }
    if (!histogram->is_stored && total->count > 1) {
        int64_t rest_ns = CLAMP(total->duration_ns, call->span.duration_ns, TIME_LIMIT_NS) -
                          call->span.duration_ns;
        count_calls(histogram, rest_ns / (total->count - 1), total->count - 1);
    }
    return true;
}

static void gather(Histogram *histogram, const Filter *filter)
{
    int64_t last_id = capture_last_id(filter->capture, STREAM_CALL_TIMES);
    bool has_range = filter_text(filter, "from") || filter_text(filter, "to");
    histogram->is_stored =
        last_id && !(has_range && capture_row_count(filter->capture, STREAM_CALLS));
    for (int64_t id = 1; id <= last_id && histogram->is_stored; id++) {
        const CallTimeRow *row = capture_get(filter->capture, STREAM_CALL_TIMES, id);
        if (row->function_id == histogram->function_id && row->calls > 0 &&
            filter_has_thread(filter, row->thread_id))
            add_calls(histogram, (Bar){row->from_ns, row->to_ns, .calls = row->calls});
    }
    Selection selection = filter_selection(filter, STREAM_CALLS);
    tally_events(filter, &selection, add_total, histogram);
}

/* Returns where the outliers start; or 0. */
static int64_t add_bars(Table *table, const Histogram *histogram, const Filter *filter)
{
    double calls = (double)histogram->calls;
    double most_outliers = MIN(calls * OUTLIER_PERCENT / 100, sqrt(calls));
    int64_t faster = 0;
    int64_t median_ns = INT64_MAX;
    int64_t outliers_ns = 0;
    for (GTreeNode *node = g_tree_node_first(histogram->bars); node;
         node = g_tree_node_next(node)) {
        const Bar *bar = g_tree_node_value(node);
        bool is_outlier = bar->from_ns / OUTLIER_FACTOR >= median_ns &&
                          (double)(histogram->calls - faster) <= most_outliers;
        faster = sum_of(faster, bar->calls);
        bool is_median = median_ns == INT64_MAX && faster >= histogram->calls - faster;
        median_ns = is_median ? bar->from_ns : median_ns;
        outliers_ns = is_outlier && !outliers_ns ? bar->from_ns : outliers_ns;
        bool is_placed = bar->longest_id;
        TABLE_ADD(table, cell_integer(bar->from_ns), cell_integer(bar->to_ns),
                  cell_integer(bar->calls), cell_percent(bar->calls, histogram->calls),
                  cell_integer(is_outlier), cell_integer(is_median),
                  cell_if(is_placed, cell_time(filter, bar->longest.start_ns)),
                  cell_if(is_placed, cell_integer(bar->longest.duration_ns)),
                  cell_id(bar->longest.lane), cell_id(bar->longest_id));
    }
    return outliers_ns;
}

static void note_untimed_calls(Table *table, const Filter *filter, CallProfile *profile,
                               int64_t function_id)
{
    call_profile_flatten(profile, SPLIT_NOT);
    const CallGroup *group = call_profile_find(profile, id_key(function_id, 0));
    if (group && group->untimed_calls > 0)
        table_note(table,
                   "%s only counted, and shared among the shortest bars. An outlier under 2 ms may "
                   "be among them; --time-every-call finds it.",
                   label_count(filter, group->untimed_calls, "of them was", "of them were"));
}

/* A callgraph that starts from here counts what this capture did. */
static void note_outliers(Table *table, const Filter *filter, const CallProfile *profile,
                          int64_t function_id, int64_t from_ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    for (; from_ns >= 10000 && unit + 1 < G_N_ELEMENTS(units); unit++)
        from_ns /= 1000;
    g_autoptr(GString) counters = g_string_new(NULL);
    for (int i = 0; i < profile->counter_count; i++)
        g_string_append_printf(counters, "%s%s", i ? "," : "", profile->counters[i]);
    g_autofree char *quoted_counters = g_shell_quote(counters->str);
    g_autofree char *quoted =
        g_shell_quote(capture_function(filter->capture, function_id)->signature);
    table_note(table,
               "To capture an outlier, record with --function %s --slower-than %" PRId64 "%s%s%s",
               quoted, from_ns, units[unit], counters->len ? " --pmc " : "",
               counters->len ? quoted_counters : "");
}

static Table *run(const Filter *filter, GError **error)
{
    int64_t function_id = function_choose_one(filter, error);
    if (!function_id)
        return NULL;
    g_autoptr(GTree) bars = g_tree_new_full(compare_bars, NULL, g_free, NULL);
    Histogram histogram = {function_id, .bars = bars};
    gather(&histogram, filter);

    Table *table = TABLE_NEW(columns);
    int64_t outliers_ns = add_bars(table, &histogram, filter);
    const char *name = label_function(filter, function_id);
    if (function_id < 0)
        return calls_explain_absence(filter, table);
    if (!table->row_count) {
        table_note(table, "No hooked call of %s both began and ended here.", name);
        return table;
    }
    table_note(table, "%s of %s, with the cost of the hooks in them.",
               label_count(filter, histogram.calls, "whole call", "whole calls"), name);
    g_autoptr(CallProfile) profile = call_profile_new(filter->capture, filter->thread_ids);
    if (profile->untimed_calls > 0)
        note_untimed_calls(table, filter, profile, function_id);
    if (outliers_ns)
        note_outliers(table, filter, profile, function_id, outliers_ns);
    return table;
}

const View function_histogram_view = {.name = "function-histogram",
                                      .summary =
                                          "How the times of a hooked function's calls spread",
                                      .parameters = PARAMETERS(FUNCTION_PARAMETERS),
                                      .run = run};

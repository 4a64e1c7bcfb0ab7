/* Judges a capture by its budgets. Every value is read, so that each statistic is exact. */
#include "analysis/events/event.h"
#include "analysis/events/frame_set.h"
#include "analysis/gpu/gpu.h"
#include "analysis/metrics/budget.h"
#include "analysis/query/label.h"
#include "analysis/query/pattern.h"
#include "base/duration.h"

#include <math.h>

static const Column columns[] = {
    {"budget", "Budget", COLUMN_TEXT, COLUMN_SHOWN},
    {"ok", "Kept", COLUMN_FLAG, COLUMN_SHOWN},
    {"statistic", "Statistic", COLUMN_TEXT, COLUMN_SHOWN},
    {"measured", "Measured", COLUMN_TEXT, COLUMN_SHOWN},
    {"count", "Count", COLUMN_COUNT, COLUMN_SHOWN},
    {"over", "Beyond it", COLUMN_COUNT, COLUMN_SHOWN},
    {"worst", "Worst", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "At", COLUMN_TIME, COLUMN_SHOWN},
    {"value", "Value", COLUMN_REAL, COLUMN_EXTRA},
    {"limit", "Limit", COLUMN_REAL, COLUMN_EXTRA},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_EXTRA},
    {"duration", "Duration of the worst", COLUMN_DURATION, COLUMN_LINK},
    {"process_id", "Process id", COLUMN_ID, COLUMN_LINK},
    {"pattern", "Pattern, without quotes", COLUMN_TEXT, COLUMN_LINK},
};

typedef struct Findings {
    const Budget *budget;
    const char *pattern;
    const bool *covers_process; /* by id; NULL for all */
    GArray *values;             /* only for a percentile between the ends */
    int64_t count;
    int64_t over_count;
    double sum;
    double least;
    double most;
    Span worst;
    GString *worst_name;
} Findings;

/* Returns whether the value is the worst so far. */
static bool add_value(Findings *findings, double value, const Span *span)
{
    const Budget *budget = findings->budget;
    bool is_worst = budget->is_floor ? value < findings->least : value > findings->most;
    findings->count++;
    findings->over_count += !budget_is_kept(budget, value);
    findings->sum += value;
    findings->least = MIN(findings->least, value);
    findings->most = MAX(findings->most, value);
    findings->worst = is_worst ? *span : findings->worst;
    if (budget->statistic.percent > 0 && budget->statistic.percent < 100)
        g_array_append_val(findings->values, value);
    return is_worst;
}

static bool is_on_gpu(const Budget *budget)
{
    return budget->measure >= BUDGET_GPU_EVENT;
}

static int64_t process_of(const Budget *budget, const Filter *filter, int64_t lane)
{
    if (!budget->is_time)
        return capture_counter_name(filter->capture, lane)->process_id;
    return is_on_gpu(budget) ? capture_gpu_queue(filter->capture, lane)->process_id
                             : capture_lane(filter->capture, lane).process_id;
}

/* Marks by id the processes that the words after "in" mean, and returns whether there is one.
 * "server[2]" is the second of that name. */
static bool mark_processes(Capture *capture, const char *words, bool *is_chosen)
{
    int64_t last_id = capture_last_id(capture, STREAM_PROCESSES);
    int namesake_count = 0;
    for (int64_t id = 1; id <= last_id; id++) {
        const char *name = capture_process(capture, id)->name;
        bool is_namesake = g_str_has_prefix(words, name) && words[strlen(name)] == '[';
        g_autofree char *numbered =
            is_namesake ? g_strdup_printf("%s[%d]", name, ++namesake_count) : NULL;
        is_chosen[id] = pattern_matches(words, name) || g_strcmp0(words, numbered) == 0;
    }
    return memchr(is_chosen, true, last_id + 1);
}

static bool *choose_processes(Capture *capture, const Budget *budget)
{
    bool *is_chosen = g_new0(bool, capture_last_id(capture, STREAM_PROCESSES) + 1);
    if (!mark_processes(capture, budget->process, is_chosen) && budget->unquoted_process)
        mark_processes(capture, budget->unquoted_process, is_chosen);
    return is_chosen;
}

static bool covers_lane(const Findings *findings, const Filter *filter, int64_t lane)
{
    if (!findings->covers_process)
        return true;
    int64_t process_id = process_of(findings->budget, filter, lane);
    return findings->covers_process[capture_process(filter->capture, process_id)->id];
}

static int64_t value_of(const Budget *budget, const EventRow *event)
{
    return budget->measure == BUDGET_EXECUTION ? event_execution_ns(event)
           : budget->measure == BUDGET_STALL   ? event_stall_ns(event)
           : budget->measure == BUDGET_SELF    ? event_self_ns(event)
                                               : event->span.duration_ns;
}

static void add_events(Findings *findings, const Filter *filter, const char *name,
                       Selection selection)
{
    const Budget *budget = findings->budget;
    g_autoptr(EventPattern) pattern = event_pattern_new(filter->capture, name);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const EventRow *event; !filter_cancelled(filter) && (event = scan_next(scan));) {
        int64_t value_ns = value_of(budget, event);
        /* An event that was cut short says something only if it is too long already. */
        bool counts = !event->truncated || (!budget->is_floor && !budget_is_kept(budget, value_ns));
        if (counts && event_pattern_matches(pattern, event) &&
            covers_lane(findings, filter, event->span.lane) &&
            add_value(findings, value_ns, &event->span))
            event_name(filter->capture, event, findings->worst_name);
    }
}

static void add_counters(Findings *findings, const Filter *filter)
{
    g_auto(PatternSearch) search = pattern_search_start(findings->pattern);
    for (guint i = 0; i < filter->counter_ids->len; i++) {
        int64_t id = id_set_at(filter->counter_ids, i);
        if (covers_lane(findings, filter, id))
            pattern_search_offer(&search, capture_counter_name(filter->capture, id)->name, id);
    }
    if (search.ids->len == 0)
        return;
    Selection selection = filter_lane_selection(filter, STREAM_COUNTERS, search.ids);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const CounterRow *point; (point = scan_next(scan));) {
        if (!isnan(point->value) && add_value(findings, point->value, &point->span))
            g_string_assign(findings->worst_name,
                            capture_counter_name(filter->capture, point->span.lane)->name);
    }
}

static double measure(const Findings *findings)
{
    const Statistic *statistic = &findings->budget->statistic;
    if (statistic->is_mean)
        return findings->sum / findings->count;
    if (findings->values->len == 0)
        return statistic->percent == 0 ? findings->least : findings->most;
    g_array_sort(findings->values, statistic_order);
    return g_array_index(findings->values, double,
                         (size_t)statistic_rank(statistic, findings->count) - 1);
}

static void add_values(Findings *findings, const Filter *filter)
{
    const Budget *budget = findings->budget;
    if (!budget->is_time) {
        add_counters(findings, filter);
    } else if (is_on_gpu(budget)) {
        StreamKind stream =
            budget->measure == BUDGET_GPU_WORK ? STREAM_GPU_WORK : STREAM_GPU_EVENTS;
        add_events(findings, filter, findings->pattern, filter_selection(filter, stream));
    } else {
        FrameSet frames = frame_set_choose(filter, findings->pattern);
        add_events(findings, filter, frames.pattern, frame_set_selection(&frames, filter));
    }
}

/* The filter's range, with every process visible. */
static Filter *widen(const Filter *filter)
{
    g_autoptr(GHashTable) options = options_new();
    options_set(options, "process", "*");
    for (const char *const *name = (const char *[]){"from", "to", NULL}; *name; name++) {
        if (filter_text(filter, *name))
            options_set(options, *name, filter_text(filter, *name));
    }
    return filter_new(filter->capture, NULL, options, filter->cancel, NULL);
}

static void add_row(Table *table, const Budget *budget, const Filter *filter)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GString) name = g_string_new(NULL);
    g_autofree bool *covers_process =
        budget->process ? choose_processes(filter->capture, budget) : NULL;
    Findings findings = {.budget = budget,
                         .pattern = budget->pattern,
                         .covers_process = covers_process,
                         .values = values,
                         .least = INFINITY,
                         .most = -INFINITY,
                         .worst.start_ns = filter->from_ns,
                         .worst_name = name};
    bool lacks_measure = (budget->measure == BUDGET_EXECUTION || budget->measure == BUDGET_STALL) &&
                         !has_scheduling(filter->capture);
    g_autoptr(Filter) wide = budget->process ? widen(filter) : NULL;
    if (!lacks_measure)
        add_values(&findings, wide ? wide : filter);
    if (!lacks_measure && findings.count == 0 && budget->unquoted_pattern) {
        findings.pattern = budget->unquoted_pattern;
        add_values(&findings, wide ? wide : filter);
    }
    if (findings.count == 0)
        TABLE_ADD(table, cell_text(budget->text), cell_null(), cell_text(budget->statistic.name));
    if (lacks_measure) {
        table_note(table,
                   "The budget \"%s\" cannot be judged: the capture does not say when threads ran.",
                   budget->text);
        return;
    }
    if (findings.count == 0) {
        table_note(
            table, "The budget \"%s\" matches no %s.", budget->text,
            budget->is_time
                ? "event; \"tickscope report FILE events\" lists them, and --process adds other processes'"
                : "counter; for events, give its limit a unit, such as ms");
        return;
    }

    double value = measure(&findings);
    TABLE_ADD(
        table, cell_text(budget->text), cell_integer(budget_is_kept(budget, value)),
        cell_text(budget->statistic.name),
        cell_text(budget->is_time ? duration_format(value).text
                                  : label_printf(filter, "%.7g", value)),
        cell_integer(findings.count), cell_integer(findings.over_count), cell_text(name->str),
        cell_time(filter, findings.worst.start_ns), cell_real(value), cell_real(budget->limit),
        cell_text(budget->is_time ? "event" : "counter"), cell_integer(findings.worst.duration_ns),
        cell_integer(process_of(budget, filter, findings.worst.lane)), cell_text(findings.pattern));
}

Table *budgets_check(const GArray *budgets, const Filter *filter)
{
    g_autoptr(Table) table = TABLE_NEW(columns);
    for (guint i = 0; i < budgets->len; i++)
        add_row(table, &g_array_index(budgets, Budget, i), filter);
    Selection selection = filter_selection(filter, STREAM_LOSSES);
    g_autoptr(Scan) losses = scan_new(filter->capture, &selection);
    for (const LossRow *loss; (loss = scan_next(losses));) {
        if (!g_str_equal(loss->source, "events"))
            continue;
        table_note(table,
                   "Some events were lost, and were not judged; record with more --event-memory.");
        break;
    }
    return g_steal_pointer(&table);
}

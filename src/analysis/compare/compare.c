/* Reads the options, and has each run read. The files of this folder call only later ones: judge,
 * compare, the readers, run, tree, estimate. */
#include "analysis/compare/readers.h"

#include <math.h>

#include "analysis/events/event.h"
#include "base/error.h"

const Parameter compare_parameters[] = {
    {"show", PARAMETER_CHOICE, "What to compare", NULL, "events|counters|functions|stacks"},
    {"measure", PARAMETER_CHOICE, "What to measure of each event", "duration",
     "duration|execution|stall|self"},
    {"statistic", PARAMETER_TEXT, "median, mean, or a percentile such as p95", "median"},
    {"budget", PARAMETER_TEXT, "Set the frames that break this against those that keep it"},
    {"fail-over", PARAMETER_TEXT, "Fail on a slowdown beyond both this and the noise"},
    {"min-share", PARAMETER_TEXT, "Judge only what takes this share of the time", "2%"},
    {"event", PARAMETER_TEXT, "Judge only these events: a name, format or glob"},
    STACK_SOURCE_PARAMETERS,
    {0}};

static bool read_share(const Comparison *comparison, const char *name, double *share,
                       GError **error)
{
    const char *text = options_text(&comparison->options, name);
    char *end = NULL;
    *share = text ? g_ascii_strtod(text, &end) / 100 : NAN;
    return !text ||
           (end > text && *share >= 0 && isfinite(*share) &&
            (g_str_equal(end + strspn(end, " "), "%") || (*share == 0 && !*end))) ||
           error_set(error, "\"%s\" is not a percentage; give --%s one such as 10%%", text, name);
}

static bool read_options(Comparison *comparison, GError **error)
{
    const char *budget = options_text(&comparison->options, "budget");
    Statistic *statistic = &comparison->statistic;
    if (!statistic_parse(options_text(&comparison->options, "statistic"), statistic, error) ||
        !read_share(comparison, "fail-over", &comparison->threshold, error) ||
        !read_share(comparison, "min-share", &comparison->least_share, error) ||
        (budget && !budgets_add(comparison->budgets, budget, NULL, error)))
        return false;
    if (budget && !g_array_index(comparison->budgets, Budget, 0).is_time)
        return error_set(
            error, "\"%s\" is not a budget on frames; give its limit a unit, such as ms", budget);
    if (budget && budget_is_narrowed(&g_array_index(comparison->budgets, Budget, 0)))
        return error_set(
            error, "frames are parted by their duration; leave \"of\" and \"in\" out of \"%s\"",
            budget);
    return statistic->is_mean || (statistic->percent > 0 && statistic->percent < 100) ||
           error_set(
               error,
               "the noise of one extreme value cannot be told; compare a percentile such as p99, or use \"tickscope check\"");
}

static void copy_option(void *name, void *value, void *options)
{
    if (value && *(char *)value)
        options_set(options, name, value);
}

Comparison *comparison_new(GHashTable *options, const atomic_bool *cancel, GError **error)
{
    g_autoptr(Comparison) comparison = g_new(Comparison, 1);
    *comparison = (Comparison){.options = {options_new(), {compare_parameters}},
                               .cancel = cancel,
                               .budgets = budgets_new()};
    options_set(comparison->options.given, "process", "*");
    g_hash_table_foreach(options, copy_option, comparison->options.given);
    if (!options_text(&comparison->options, "show") &&
        (options_text(&comparison->options, "source") ||
         options_text(&comparison->options, "weight")))
        options_set(comparison->options.given, "show", "functions");
    for (Aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
        comparison->roots[aspect] = comparison_node_new(NULL, "");
    return read_options(comparison, error) ? g_steal_pointer(&comparison) : NULL;
}

void comparison_free(Comparison *comparison)
{
    for (Aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
        comparison_node_free(comparison->roots[aspect]);
    g_hash_table_unref(comparison->options.given);
    g_array_unref(comparison->budgets);
    g_free(comparison->frame_format);
    g_free(comparison);
}

static Filter *filter_of_run(const Comparison *comparison, Capture *capture, const char *range,
                             GError **error)
{
    g_autoptr(GHashTable) options = options_new();
    g_hash_table_foreach(comparison->options.given, copy_option, options);
    g_auto(GStrv) ends = g_strsplit(range ? range : "", "..", 2);
    if (range && g_strv_length(ends) < 2) {
        error_set(error, "\"%s\" is not a range; write one such as 2s..5s", range);
        return NULL;
    }
    if (range) {
        options_set(options, "from", ends[0]);
        options_set(options, "to", ends[1]);
    }
    return filter_new(capture, compare_parameters, options, comparison->cancel, error);
}

static bool wants(const Filter *filter, Aspect aspect)
{
    return filter_text(filter, "show") ? filter_number(filter, "show") == aspect
                                       : aspect != ASPECT_STACKS;
}

bool comparison_add_run(Comparison *comparison, Side side, Capture *capture, const char *range,
                        GError **error)
{
    g_autoptr(Filter) filter = filter_of_run(comparison, capture, range, error);
    if (!filter)
        return false;
    g_autoptr(GArray) windows = g_array_new(FALSE, FALSE, sizeof(Window));
    Run run = {comparison, filter, side,
               comparison->budgets->len ? &g_array_index(comparison->budgets, Budget, 0) : NULL,
               .windows = windows};
    const char *measure = filter_text(filter, "measure");
    if (!has_scheduling(capture) &&
        (g_str_equal(measure, "execution") || g_str_equal(measure, "stall")))
        return error_set(
            error,
            "the capture does not say when threads ran, so it has no %s; compare durations, or record with --elevate",
            measure);
    comparison->run_counts[side]++;
    run_find_frames(&run);
    if (wants(filter, ASPECT_EVENTS))
        run_read_events(&run);
    if (wants(filter, ASPECT_COUNTERS))
        run_read_counters(&run);
    if ((wants(filter, ASPECT_FUNCTIONS) || wants(filter, ASPECT_STACKS)) &&
        !run_read_stacks(&run, error))
        return false;
    return !filter_cancelled(filter) || error_set(error, "the comparison was cancelled");
}

static bool is_on_both_sides(const ComparisonNode *node)
{
    bool found =
        node->depth > 1 && node->sums[SIDE_LEFT].count > 0 && node->sums[SIDE_RIGHT].count > 0;
    for (guint i = 0; !found && i < node->children->len; i++)
        found = is_on_both_sides(node->children->pdata[i]);
    return found;
}

static bool has_judged(const ComparisonNode *node)
{
    bool found = node->is_judged;
    for (guint i = 0; !found && i < node->children->len; i++)
        found = has_judged(node->children->pdata[i]);
    return found;
}

bool comparison_shares(const Comparison *comparison, Aspect aspect)
{
    return is_on_both_sides(comparison->roots[aspect]);
}

bool comparison_choose_aspect(const Comparison *comparison, Aspect *aspect, GError **error)
{
    const Budget *budget =
        comparison->budgets->len ? &g_array_index(comparison->budgets, Budget, 0) : NULL;
    const int64_t *frames = comparison->frame_counts;
    if (budget && !(frames[SIDE_LEFT] && frames[SIDE_RIGHT]))
        return error_set(
            error,
            "%ld events keep the budget \"%s\" and %ld break it, so there is nothing to compare; choose another",
            frames[SIDE_LEFT], budget->text, frames[SIDE_RIGHT]);
    const char *pattern = options_text(&comparison->options, "event");
    if (pattern && !has_judged(comparison->roots[ASPECT_EVENTS]))
        return error_set(
            error, "no event matches \"%s\"; \"tickscope report FILE events\" lists them", pattern);
    const char *shown = options_text(&comparison->options, "show");
    /* Unlike programs share the C library, so functions do not make up for unlike events. */
    bool has_events = comparison->node_counts[ASPECT_EVENTS] > 0 && !comparison->has_paths;
    *aspect = shown        ? (Aspect)options_number(&comparison->options, "show")
              : has_events ? ASPECT_EVENTS
              : comparison_shares(comparison, ASPECT_FUNCTIONS) ? ASPECT_FUNCTIONS
                                                                : ASPECT_COUNTERS;
    return comparison_shares(comparison, *aspect) ||
           error_set(
               error,
               "the two sides have nothing in common: no %s are on both; compare captures of the same program%s",
               shown        ? shown
               : has_events ? "events"
                            : "events, counters or functions",
               has_events ? ", or try --show functions" : "");
}

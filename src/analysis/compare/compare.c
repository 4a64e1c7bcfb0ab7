/* Reads the options, and the frames of each run. */
#include "analysis/compare/tree.h"

#include <math.h>

#include "analysis/events/event.h"
#include "analysis/events/frame_set.h"
#include "base/error.h"

#define TITLE_KEY "\n"

const Parameter compare_parameters[] = {
    {"show", PARAMETER_CHOICE, "What to compare", NULL, "events|counters|functions|stacks"},
    {"measure", PARAMETER_CHOICE, "What to measure of each event", "duration",
     "duration|execution|stall|self"},
    {"statistic", PARAMETER_TEXT, "median, mean, or a percentile such as p95", "median", NULL},
    {"budget", PARAMETER_TEXT, "Set the frames that break this against those that keep it", NULL,
     NULL},
    {"fail-over", PARAMETER_TEXT, "Fail on a slowdown beyond both this and the noise", NULL, NULL},
    {"min-share", PARAMETER_TEXT, "Judge only what takes this share of the time", "2%", NULL},
    {"event", PARAMETER_TEXT, "Judge only these events: a name, format or glob", NULL, NULL},
    {0}};

static const char *option_of(const Comparison *comparison, const char *name)
{
    const char *value = g_hash_table_lookup(comparison->options, name);
    return value ? value : parameter_find(compare_parameters, name)->fallback;
}

static bool read_share(const Comparison *comparison, const char *name, double *share,
                       GError **error)
{
    const char *text = option_of(comparison, name);
    char *end = NULL;
    *share = text ? g_ascii_strtod(text, &end) / 100 : NAN;
    return !text ||
           (end > text && *share >= 0 && isfinite(*share) &&
            (g_str_equal(end + strspn(end, " "), "%") || (*share == 0 && !*end))) ||
           error_set(error, "\"%s\" is not a percentage; give --%s one such as 10%%", text, name);
}

static bool read_options(Comparison *comparison, GError **error)
{
    const char *budget = option_of(comparison, "budget");
    Statistic *statistic = &comparison->statistic;
    if (!statistic_parse(option_of(comparison, "statistic"), statistic, error) ||
        !read_share(comparison, "fail-over", &comparison->threshold, error) ||
        !read_share(comparison, "min-share", &comparison->least_share, error) ||
        (budget && !budgets_add(comparison->budgets, budget, NULL, error)))
        return false;
    if (budget && !g_array_index(comparison->budgets, Budget, 0).is_time)
        return error_set(
            error, "\"%s\" is not a budget on frames; give its limit a unit, such as ms", budget);
    return statistic->is_mean || (statistic->percent > 0 && statistic->percent < 100) ||
           error_set(
               error,
               "the noise of one extreme value cannot be told; compare a percentile such as p99, or use \"tickscope check\"");
}

static void thing_free(void *data)
{
    Thing *thing = data;
    for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++) {
        g_array_unref(thing->runs[side]);
        g_array_unref(thing->frame_runs[side]);
    }
    g_clear_pointer(&thing->by_name, g_hash_table_unref);
    g_ptr_array_unref(thing->children);
    g_free(thing->name);
    g_free(thing);
}

static GArray *runs_new(void)
{
    GArray *runs = g_array_new(FALSE, TRUE, sizeof(RunValues));
    g_array_set_clear_func(runs, (GDestroyNotify)run_values_clear);
    return runs;
}

static Thing *thing_new(Thing *parent, const char *name)
{
    Thing thing = {.parent = parent,
                   .name = g_strdup(name),
                   .depth = parent ? parent->depth + 1 : 0,
                   .children = g_ptr_array_new_with_free_func(thing_free),
                   .runs = {runs_new(), runs_new()},
                   .frame_runs = {runs_new(), runs_new()}};
    return g_memdup2(&thing, sizeof thing);
}

Thing *thing_child(Comparison *comparison, Aspect aspect, Thing *parent, const char *name)
{
    Thing *child = parent && parent->by_name ? g_hash_table_lookup(parent->by_name, name) : NULL;
    if (child || !parent || parent->depth == THING_DEPTH_LIMIT ||
        comparison->thing_counts[aspect] == THING_LIMIT)
        return child;
    comparison->thing_counts[aspect]++;
    if (!parent->by_name)
        parent->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    child = thing_new(parent, name);
    g_hash_table_insert(parent->by_name, g_strdup(name), child);
    g_ptr_array_add(parent->children, child);
    return child;
}

static void copy_option(void *name, void *value, void *options)
{
    if (value && *(char *)value)
        options_set(options, name, value);
}

Comparison *comparison_new(GHashTable *options, const atomic_bool *cancel, GError **error)
{
    g_autoptr(Comparison) comparison = g_new(Comparison, 1);
    *comparison =
        (Comparison){.options = options_new(), .cancel = cancel, .budgets = budgets_new()};
    options_set(comparison->options, "process", "*");
    g_hash_table_foreach(options, copy_option, comparison->options);
    for (Aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
        comparison->roots[aspect] = thing_new(NULL, "");
    return read_options(comparison, error) ? g_steal_pointer(&comparison) : NULL;
}

void comparison_free(Comparison *comparison)
{
    for (Aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
        thing_free(comparison->roots[aspect]);
    g_hash_table_unref(comparison->options);
    g_array_unref(comparison->budgets);
    g_free(comparison->frame_format);
    g_free(comparison);
}

Thing *run_process(const Run *run, Aspect aspect, int64_t process_id)
{
    const ProcessRow *process = capture_process(run->filter->capture, process_id);
    const char *name = *process->name ? process->name : process_id ? "Unnamed process" : "Machine";
    Thing *thing = thing_child(run->comparison, aspect, run->comparison->roots[aspect],
                               process->is_title ? TITLE_KEY : name);
    if (thing && g_str_equal(thing->name, TITLE_KEY)) {
        g_free(thing->name);
        thing->name = g_strdup(name);
        thing->is_title = true;
    }
    return thing;
}

RunValues *run_values(const Run *run, GArray *const runs[2])
{
    guint count = run->comparison->run_counts[run->side];
    if (runs[run->side]->len < count)
        g_array_set_size(runs[run->side], count);
    return &g_array_index(runs[run->side], RunValues, count - 1);
}

int run_block_at(const Run *run, int64_t time_ns)
{
    const Window *windows = (const Window *)run->windows->data;
    guint low = 0;
    for (guint high = run->windows->len; low < high;) {
        guint middle = (low + high) / 2;
        if (windows[middle].start_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low && time_ns < windows[low - 1].end_ns ? windows[low - 1].block : -1;
}

/* Returns the number of this side's frames. */
static int64_t find_windows(Run *run, const FrameSet *frames)
{
    const Filter *filter = run->filter;
    g_autoptr(EventPattern) pattern = event_pattern_new(filter->capture, frames->pattern);
    Selection selection = frame_set_selection(frames, filter);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    int64_t count = 0;
    for (const EventRow *frame; !filter_cancelled(filter) && (frame = scan_next(scan));) {
        if (frame->truncated || filter_overlap_ns(filter, &frame->span) < frame->span.duration_ns ||
            !event_pattern_matches(pattern, frame))
            continue;
        bool is_ours = !run->budget || budget_is_kept(run->budget, frame->span.duration_ns) ==
                                           (run->side == SIDE_LEFT);
        Window window = {frame->span.start_ns, span_end_ns(&frame->span), is_ours ? 0 : -1};
        if (run->windows->len > 0)
            g_array_index(run->windows, Window, run->windows->len - 1).end_ns = window.start_ns;
        g_array_append_val(run->windows, window);
        count += is_ours;
    }
    for (int64_t i = 0, number = 0; number < count; i++) {
        Window *window = &g_array_index(run->windows, Window, i);
        if (window->block == 0)
            run->block_frames[window->block = number++ * FRAME_BLOCK_COUNT / count]++;
    }
    return count;
}

static void find_frames(Run *run)
{
    Comparison *comparison = run->comparison;
    FrameSet frames = frame_set_choose(run->filter, run->budget ? run->budget->pattern : NULL);
    int64_t count = frames.pattern ? find_windows(run, &frames) : 0;
    comparison->frame_counts[run->side] += count;
    if (comparison->run_counts[SIDE_LEFT] + comparison->run_counts[SIDE_RIGHT] == 1)
        comparison->frame_format = g_strdup(frames.pattern);
    if (!run->budget && (count == 0 || g_strcmp0(comparison->frame_format, frames.pattern) != 0))
        g_clear_pointer(&comparison->frame_format, g_free);
}

static Filter *filter_of_run(const Comparison *comparison, Capture *capture, const char *range,
                             GError **error)
{
    g_autoptr(GHashTable) options = options_new();
    g_hash_table_foreach(comparison->options, copy_option, options);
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
    Run run = {comparison,
               filter,
               side,
               comparison->budgets->len ? &g_array_index(comparison->budgets, Budget, 0) : NULL,
               windows,
               {0}};
    const char *measure = filter_text(filter, "measure");
    if (!has_scheduling(capture) &&
        (g_str_equal(measure, "execution") || g_str_equal(measure, "stall")))
        return error_set(
            error,
            "the capture does not say when threads ran, so it has no %s; compare durations, or record with --elevate",
            measure);
    comparison->run_counts[side]++;
    find_frames(&run);
    if (wants(filter, ASPECT_EVENTS))
        run_read_events(&run);
    if (wants(filter, ASPECT_COUNTERS))
        run_read_counters(&run);
    if ((wants(filter, ASPECT_FUNCTIONS) || wants(filter, ASPECT_STACKS)) &&
        !run_read_functions(&run, error))
        return false;
    return !filter_cancelled(filter) || error_set(error, "the comparison was cancelled");
}

static bool is_on_both_sides(const Thing *thing)
{
    bool found =
        thing->depth > 1 && thing->sums[SIDE_LEFT].count > 0 && thing->sums[SIDE_RIGHT].count > 0;
    for (guint i = 0; !found && i < thing->children->len; i++)
        found = is_on_both_sides(thing->children->pdata[i]);
    return found;
}

static bool has_judged(const Thing *thing)
{
    bool found = thing->is_judged;
    for (guint i = 0; !found && i < thing->children->len; i++)
        found = has_judged(thing->children->pdata[i]);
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
    const char *pattern = option_of(comparison, "event");
    if (pattern && !has_judged(comparison->roots[ASPECT_EVENTS]))
        return error_set(
            error, "no event matches \"%s\"; \"tickscope report FILE events\" lists them", pattern);
    const char *shown = option_of(comparison, "show");
    /* Unlike programs share the C library, so functions do not make up for unlike events. */
    bool has_events = comparison->thing_counts[ASPECT_EVENTS] > 0 && !comparison->has_calls;
    int64_t number = has_events                                        ? ASPECT_EVENTS
                     : comparison_shares(comparison, ASPECT_FUNCTIONS) ? ASPECT_FUNCTIONS
                                                                       : ASPECT_COUNTERS;
    if (shown)
        parameter_parse(compare_parameters, shown, &number, NULL);
    *aspect = number;
    return comparison_shares(comparison, *aspect) ||
           error_set(
               error,
               "the two sides have nothing in common: no %s are on both; compare captures of the same program%s",
               shown        ? shown
               : has_events ? "events"
                            : "events, counters or functions",
               has_events ? ", or try --show functions" : "");
}

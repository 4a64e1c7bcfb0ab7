/* Judges each node of a comparison, and lists them. */
#include <math.h>

#include "analysis/compare/histograms.h"
#include "analysis/compare/tree.h"

static const Column columns[] = {
    {"name", "Name", COLUMN_TEXT, COLUMN_SHOWN},
    {"left", "Left", COLUMN_DURATION, COLUMN_SHOWN},
    {"right", "Right", COLUMN_DURATION, COLUMN_SHOWN},
    {"difference", "Difference", COLUMN_DURATION, COLUMN_EXTRA},
    {"change", "Change", COLUMN_PERCENT, COLUMN_SHOWN},
    {"noise", "Noise ±", COLUMN_PERCENT, COLUMN_SHOWN},
    {"low", "At least", COLUMN_PERCENT, COLUMN_EXTRA},
    {"high", "At most", COLUMN_PERCENT, COLUMN_EXTRA},
    {"verdict", "Verdict", COLUMN_TEXT, COLUMN_SHOWN},
    {"left_count", "Left count", COLUMN_COUNT, COLUMN_SHOWN},
    {"right_count", "Right count", COLUMN_COUNT, COLUMN_SHOWN},
    {"left_total", "Left total", COLUMN_DURATION, COLUMN_EXTRA},
    {"right_total", "Right total", COLUMN_DURATION, COLUMN_EXTRA},
    {"left_self", "Left self", COLUMN_DURATION, COLUMN_EXTRA},
    {"right_self", "Right self", COLUMN_DURATION, COLUMN_EXTRA},
    {"share", "Share", COLUMN_PERCENT, COLUMN_EXTRA},
    {"process", "Process", COLUMN_TEXT, COLUMN_LINK},
    {"left_histogram", "Left histogram", COLUMN_TEXT, COLUMN_SHOWN},
    {"right_histogram", "Right histogram", COLUMN_TEXT, COLUMN_SHOWN},
    {"left_bars", "Left bars", COLUMN_TEXT, COLUMN_LINK},
    {"right_bars", "Right bars", COLUMN_TEXT, COLUMN_LINK},
    {"bars_from", "Bars from", COLUMN_DURATION, COLUMN_LINK},
    {"bars_to", "Bars to", COLUMN_DURATION, COLUMN_LINK},
};

typedef struct Judging {
    const Comparison *comparison;
    Aspect aspect;
    ColumnKind kind; /* of the values */
    Table *table;
    bool by_frame;   /* totals are for each frame, and not for each run */
    double units[2]; /* the number of those */
    double whole;    /* what shares are of: the most that one outermost node takes */
    bool is_chosen;
    int judged_count;
} Judging;

typedef struct Judgement {
    Estimate sides[2];
    double margin;
    double share;
    const char *verdict;
    bool grew;
} Judgement;

static bool is_of_functions(const Judging *judging)
{
    return judging->aspect >= ASPECT_FUNCTIONS;
}

static const Sums *sums_of(const Judging *judging, const ComparisonNode *node, Side side)
{
    return &(is_of_functions(judging) && judging->by_frame ? node->frame_sums : node->sums)[side];
}

static double total_of(const Judging *judging, const ComparisonNode *node, Side side)
{
    return sums_of(judging, node, side)->total / judging->units[side];
}

static double larger_total(const Judging *judging, const ComparisonNode *node)
{
    return MAX(total_of(judging, node, SIDE_LEFT), total_of(judging, node, SIDE_RIGHT));
}

static double self_of(const Judging *judging, const ComparisonNode *node, Side side)
{
    return sums_of(judging, node, side)->self / judging->units[side];
}

/* A function that a run lacks took no time there, whereas a missing event has no duration. */
static Estimate estimate_side(const Judging *judging, const ComparisonNode *node, Side side)
{
    if (!is_of_functions(judging))
        return estimate_of(node->runs[side], &judging->comparison->statistic);
    const GArray *held = (judging->by_frame ? node->frame_runs : node->runs)[side];
    g_autoptr(GArray) runs = g_array_new(FALSE, TRUE, sizeof(RunValues));
    bool by_blocks = !judging->by_frame && judging->comparison->run_counts[side] == 1;
    guint block_count = judging->by_frame ? MIN(judging->units[side], FRAME_BLOCK_COUNT)
                        : by_blocks       ? FRAME_BLOCK_COUNT
                                          : 1;
    g_autoptr(GArray) zero =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(double)), block_count);
    for (int i = 0; i < judging->comparison->run_counts[side]; i++) {
        const RunValues *run = (guint)i < held->len ? &g_array_index(held, RunValues, i) : NULL;
        if (by_blocks && node->blocks[side].kept)
            run = &node->blocks[side];
        g_array_append_vals(runs, run && run->kept ? run : &(RunValues){.kept = zero, .count = 1},
                            1);
    }
    return estimate_of(runs, &(Statistic){.is_mean = true});
}

/* When work shrinks, a wait for the display or for more work grows to fill the time. */
static bool only_fills_time(const Judging *judging, const ComparisonNode *node,
                            const Judgement *above)
{
    const Sums *sums = &node->sums[SIDE_RIGHT];
    return judging->aspect == ASPECT_EVENTS && node->depth > 2 && !above->grew &&
           sums->stall_ns > 0.9 * sums->total &&
           !options_has(&judging->comparison->options, "event");
}

static const char *verdict_of(Judging *judging, const ComparisonNode *node,
                              const Judgement *judgement, const Judgement *above)
{
    double left = judgement->sides[SIDE_LEFT].value, right = judgement->sides[SIDE_RIGHT].value;
    if (isnan(left) || isnan(right))
        return isnan(left) && isnan(right) ? NULL : isnan(left) ? "only right" : "only left";
    if (isnan(judgement->margin))
        return "too few";
    bool matters = judging->is_chosen && node->is_judged &&
                   (judgement->share >= judging->comparison->least_share ||
                    options_has(&judging->comparison->options, "event"));
    judging->judged_count += matters;
    if (fabs(right - left) <= judgement->margin)
        return "within noise";
    if (judging->aspect == ASPECT_COUNTERS)
        return right > left ? "higher" : "lower";
    bool is_time = judging->kind == COLUMN_DURATION;
    if (right < left)
        return is_time ? "faster" : "lower";
    if (only_fills_time(judging, node, above))
        return "waits longer";
    /* Two lone runs also differ by a noise that neither shows, so their interval must leave room.
     */
    double allowed = left * judging->comparison->threshold;
    bool are_lone =
        judgement->sides[SIDE_LEFT].run_count + judgement->sides[SIDE_RIGHT].run_count == 2;
    bool is_beyond =
        right - left > allowed && (!are_lone || right - left - judgement->margin > allowed / 2);
    return matters && is_beyond ? "regression" : is_time ? "slower" : "higher";
}

static Judgement judge(Judging *judging, const ComparisonNode *node, const Judgement *above)
{
    Judgement judgement = {.sides = {estimate_side(judging, node, SIDE_LEFT),
                                     estimate_side(judging, node, SIDE_RIGHT)},
                           .share = larger_total(judging, node) / judging->whole};
    judgement.margin = estimate_margin(&judgement.sides[SIDE_LEFT], &judgement.sides[SIDE_RIGHT]);
    judgement.grew =
        !(judgement.sides[SIDE_RIGHT].value - judgement.sides[SIDE_LEFT].value <= judgement.margin);
    judgement.verdict = verdict_of(judging, node, &judgement, above);
    return judgement;
}

static Cell value_cell(const Judging *judging, double value)
{
    if (judging->aspect == ASPECT_COUNTERS)
        return cell_if(isfinite(value), cell_real(value));
    return fabs(value) < TIME_LIMIT_NS ? cell_integer(llround(value)) : cell_null();
}

static Cell percent_cell(double part, double whole)
{
    return cell_if(!isnan(part), cell_percent(part, fabs(whole)));
}

static void add_histograms(const Judging *judging, const ComparisonNode *node, int row)
{
    Histograms histograms = histograms_of(node->runs);
    int first = table_find_column(judging->table, "left_histogram");
    for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++) {
        g_autofree char *picture = histogram_picture(histograms.counts[side]);
        g_autofree char *numbers = histogram_numbers(histograms.counts[side]);
        table_set(judging->table, row, first + side, cell_text(picture));
        table_set(judging->table, row, first + 2 + side, cell_text(numbers));
    }
    table_set(judging->table, row, first + 4, value_cell(judging, histograms.from));
    table_set(judging->table, row, first + 5, value_cell(judging, histograms.to));
}

static int add_row(const Judging *judging, const ComparisonNode *node, const Judgement *judgement,
                   int parent_row)
{
    double left = judgement->sides[SIDE_LEFT].value, right = judgement->sides[SIDE_RIGHT].value;
    bool has_values = judgement->verdict,
         has_times = has_values && judging->aspect != ASPECT_COUNTERS;
    double lowest = right - judgement->margin;
    lowest = has_times && lowest < 0 ? 0 : lowest;
    bool has_counts = node->depth > 1;
    const ComparisonNode *process = node;
    while (process->depth > 1)
        process = process->parent;
    int row = TABLE_ADD_CHILD(
        judging->table, parent_row, cell_text(node->name), value_cell(judging, left),
        value_cell(judging, right), value_cell(judging, right - left),
        percent_cell(right - left, left), percent_cell(judgement->margin, left),
        percent_cell(lowest - left, left), percent_cell(right - left + judgement->margin, left),
        cell_text(judgement->verdict),
        cell_if(has_counts,
                cell_integer(MIN(sums_of(judging, node, SIDE_LEFT)->count, TIME_LIMIT_NS))),
        cell_if(has_counts,
                cell_integer(MIN(sums_of(judging, node, SIDE_RIGHT)->count, TIME_LIMIT_NS))),
        cell_if(has_times, value_cell(judging, total_of(judging, node, SIDE_LEFT))),
        cell_if(has_times, value_cell(judging, total_of(judging, node, SIDE_RIGHT))),
        cell_if(has_times && has_counts, value_cell(judging, self_of(judging, node, SIDE_LEFT))),
        cell_if(has_times && has_counts, value_cell(judging, self_of(judging, node, SIDE_RIGHT))),
        cell_if(has_times, percent_cell(judgement->share, 1)), cell_text(process->name));
    if (has_values && !is_of_functions(judging))
        add_histograms(judging, node, row);
    return row;
}

/* An event that never ends has no time, so its children count as outermost. */
static double largest_total(const Judging *judging, const ComparisonNode *node)
{
    double most = larger_total(judging, node);
    for (guint i = 0; i < node->children->len; i++)
        most = fmax(most, largest_total(judging, node->children->pdata[i]));
    return most;
}

/* In a list of functions, the callers of a changed one would otherwise crowd it out. */
static double weight_of(const Judging *judging, const ComparisonNode *node)
{
    if (judging->aspect == ASPECT_FUNCTIONS && node->depth > 1)
        return fabs(self_of(judging, node, SIDE_RIGHT) - self_of(judging, node, SIDE_LEFT));
    return larger_total(judging, node) > 0 ? larger_total(judging, node)
                                           : largest_total(judging, node);
}

static int compare_nodes(const void *first, const void *second, void *judging)
{
    const ComparisonNode *a = *(ComparisonNode *const *)first,
                         *b = *(ComparisonNode *const *)second;
    if (a->is_title != b->is_title)
        return b->is_title - a->is_title;
    int order = statistic_order(&(double){weight_of(judging, b)}, &(double){weight_of(judging, a)});
    return order ? order : strcmp(a->name, b->name);
}

static bool holds_something(const Judging *judging, const ComparisonNode *node)
{
    bool found =
        larger_total(judging, node) > 0 ||
        sums_of(judging, node, SIDE_LEFT)->count + sums_of(judging, node, SIDE_RIGHT)->count > 0;
    for (guint i = 0; !found && i < node->children->len; i++)
        found = holds_something(judging, node->children->pdata[i]);
    return found;
}

static void add_children(Judging *judging, const ComparisonNode *parent, const Judgement *above,
                         int parent_row)
{
    const atomic_bool *cancel = judging->comparison->cancel;
    g_ptr_array_sort_with_data(parent->children, compare_nodes, judging);
    for (guint i = 0; i < parent->children->len && !(cancel && *cancel); i++) {
        const ComparisonNode *node = parent->children->pdata[i];
        if (!holds_something(judging, node))
            continue;
        Judgement judgement = judge(judging, node, above);
        add_children(judging, node, &judgement, add_row(judging, node, &judgement, parent_row));
    }
}

static Table *table_for(const Judging *judging)
{
    static const char *const titles[] = {"Event", "Counter", "Function", "Function"};
    Column own[G_N_ELEMENTS(columns)];
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        own[i] = columns[i];
        if (own[i].kind == COLUMN_DURATION)
            own[i].kind = judging->kind;
        if (is_of_functions(judging) && g_str_has_suffix(own[i].key, "_histogram"))
            own[i].use = COLUMN_LINK;
        if ((is_of_functions(judging) && g_str_has_suffix(own[i].key, "_self")) ||
            (judging->aspect == ASPECT_EVENTS && judging->comparison->budgets->len &&
             g_str_has_suffix(own[i].key, "_total")))
            own[i].use = COLUMN_SHOWN;
    }
    own[0].title = titles[judging->aspect];
    return TABLE_NEW(own);
}

/* What holds for the whole comparison is said once, under the chosen aspect. */
static void add_notes(const Judging *judging)
{
    const Comparison *comparison = judging->comparison;
    Table *table = judging->table;
    const char *unit = judging->by_frame ? "frame" : "run";
    if (judging->is_chosen && comparison->budgets->len)
        table_note(
            table, "Left are the %ld frames that keep \"%s\", and right the %ld that break it.",
            comparison->frame_counts[SIDE_LEFT], g_array_index(comparison->budgets, Budget, 0).text,
            comparison->frame_counts[SIDE_RIGHT]);
    if (is_of_functions(judging) && comparison->mixes_sources)
        table_note(
            table,
            "These runs were measured in different ways, such as by samples and by hooks, so a change may be none of the program's. Compare captures of one type.");
    if (is_of_functions(judging))
        table_note(table, "%s are for each %s, with callees; counts are of %s.",
                   judging->kind == COLUMN_DURATION ? "Times" : "Values", unit,
                   comparison->source->weights[COUNT_WEIGHT].name);
    else if (judging->is_chosen)
        table_note(table, "Left and right are the %s of each %s.", comparison->statistic.name,
                   judging->aspect == ASPECT_EVENTS ? "event" : "counter");
    if (judging->is_chosen &&
        comparison->run_counts[SIDE_LEFT] + comparison->run_counts[SIDE_RIGHT] == 2 &&
        !comparison->budgets->len && judging->aspect != ASPECT_COUNTERS)
        table_note(
            table,
            "One run on each side cannot show how much runs differ; several give a safer verdict.");
    if (judging->is_chosen && judging->judged_count == 0 && !isnan(comparison->threshold) &&
        judging->aspect != ASPECT_COUNTERS)
        table_note(table, "Nothing was judged: that takes five values, or two runs, on each side.");
    if (comparison->node_counts[judging->aspect] == NODE_LIMIT)
        table_note(table, "Only the first %d names were compared.", NODE_LIMIT);
}

Table *comparison_table(const Comparison *comparison, Aspect aspect)
{
    Judging judging = {.comparison = comparison, .aspect = aspect};
    Aspect chosen;
    judging.is_chosen = comparison_choose_aspect(comparison, &chosen, NULL) && chosen == aspect;
    judging.by_frame =
        comparison->frame_format && !(is_of_functions(&judging) && comparison->lacks_frame_weights);
    judging.kind = is_of_functions(&judging)   ? comparison->weight->kind
                   : aspect == ASPECT_COUNTERS ? COLUMN_REAL
                                               : COLUMN_DURATION;
    for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
        judging.units[side] = MAX(
            judging.by_frame ? comparison->frame_counts[side] : comparison->run_counts[side], 1);
    judging.whole = fmax(largest_total(&judging, comparison->roots[aspect]), 1);
    judging.table = table_for(&judging);
    add_children(&judging, comparison->roots[aspect], &(Judgement){0}, TABLE_ROOT);
    add_notes(&judging);
    return judging.table;
}

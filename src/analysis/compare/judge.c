/* Judges each thing of a comparison, and lists them. */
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

typedef struct Listing {
    const Comparison *comparison;
    Aspect aspect;
    Table *table;
    bool by_frame;   /* totals are for each frame, and not for each run */
    double units[2]; /* the number of those */
    double whole_ns; /* what shares are of: the most that one outermost thing takes */
    bool is_chosen;
    int judged_count;
} Listing;

typedef struct Judgement {
    Estimate sides[2];
    double margin;
    double share;
    const char *verdict;
    bool grew;
} Judgement;

static bool is_of_functions(const Listing *listing)
{
    return listing->aspect >= ASPECT_FUNCTIONS;
}

static const Sums *sums_of(const Listing *listing, const Thing *thing, Side side)
{
    return &(is_of_functions(listing) && listing->by_frame ? thing->frame_sums : thing->sums)[side];
}

static double total_ns(const Listing *listing, const Thing *thing, Side side)
{
    return sums_of(listing, thing, side)->time_ns / listing->units[side];
}

static double larger_total_ns(const Listing *listing, const Thing *thing)
{
    return MAX(total_ns(listing, thing, SIDE_LEFT), total_ns(listing, thing, SIDE_RIGHT));
}

static double self_ns(const Listing *listing, const Thing *thing, Side side)
{
    return sums_of(listing, thing, side)->self_ns / listing->units[side];
}

/* A function that a run lacks took no time there, whereas a missing event has no duration. */
static Estimate estimate_side(const Listing *listing, const Thing *thing, Side side)
{
    if (!is_of_functions(listing))
        return estimate_of(thing->runs[side], &listing->comparison->statistic);
    const GArray *held = (listing->by_frame ? thing->frame_runs : thing->runs)[side];
    g_autoptr(GArray) runs = g_array_new(FALSE, TRUE, sizeof(RunValues));
    g_autoptr(GArray) zero =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(double)),
                         listing->by_frame ? MIN(listing->units[side], FRAME_BLOCK_COUNT) : 1);
    for (int i = 0; i < listing->comparison->run_counts[side]; i++) {
        const RunValues *run = (guint)i < held->len ? &g_array_index(held, RunValues, i) : NULL;
        g_array_append_vals(runs, run && run->kept ? run : &(RunValues){.kept = zero, .count = 1},
                            1);
    }
    return estimate_of(runs, &(Statistic){.is_mean = true});
}

/* When work shrinks, a wait for the display or for more work grows to fill the time. */
static bool only_fills_time(const Listing *listing, const Thing *thing, const Judgement *above)
{
    const Sums *sums = &thing->sums[SIDE_RIGHT];
    return listing->aspect == ASPECT_EVENTS && thing->depth > 2 && !above->grew &&
           sums->stall_ns > 0.9 * sums->time_ns &&
           !g_hash_table_contains(listing->comparison->options, "event");
}

static const char *verdict_of(Listing *listing, const Thing *thing, const Judgement *judgement,
                              const Judgement *above)
{
    double left = judgement->sides[SIDE_LEFT].value, right = judgement->sides[SIDE_RIGHT].value;
    if (isnan(left) || isnan(right))
        return isnan(left) && isnan(right) ? NULL : isnan(left) ? "only right" : "only left";
    if (isnan(judgement->margin))
        return "too few";
    bool matters = listing->is_chosen && thing->is_judged &&
                   (judgement->share >= listing->comparison->least_share ||
                    g_hash_table_contains(listing->comparison->options, "event"));
    listing->judged_count += matters;
    if (fabs(right - left) <= judgement->margin)
        return "within noise";
    if (listing->aspect == ASPECT_COUNTERS)
        return right > left ? "higher" : "lower";
    if (right < left)
        return "faster";
    if (only_fills_time(listing, thing, above))
        return "waits longer";
    /* Two lone runs also differ by a noise that neither shows, so their interval must leave room.
     */
    double allowed = left * listing->comparison->threshold;
    bool are_lone =
        judgement->sides[SIDE_LEFT].run_count + judgement->sides[SIDE_RIGHT].run_count == 2;
    bool is_beyond =
        right - left > allowed && (!are_lone || right - left - judgement->margin > allowed / 2);
    return matters && is_beyond ? "regression" : "slower";
}

static Judgement judge(Listing *listing, const Thing *thing, const Judgement *above)
{
    Judgement judgement = {.sides = {estimate_side(listing, thing, SIDE_LEFT),
                                     estimate_side(listing, thing, SIDE_RIGHT)},
                           .share = larger_total_ns(listing, thing) / listing->whole_ns};
    judgement.margin = estimate_margin(&judgement.sides[SIDE_LEFT], &judgement.sides[SIDE_RIGHT]);
    judgement.grew =
        !(judgement.sides[SIDE_RIGHT].value - judgement.sides[SIDE_LEFT].value <= judgement.margin);
    judgement.verdict = verdict_of(listing, thing, &judgement, above);
    return judgement;
}

static Cell value_cell(const Listing *listing, double value)
{
    if (listing->aspect == ASPECT_COUNTERS)
        return cell_if(isfinite(value), cell_real(value));
    return fabs(value) < TIME_LIMIT_NS ? cell_integer(llround(value)) : cell_null();
}

static Cell percent_cell(double part, double whole)
{
    return cell_if(!isnan(part), cell_percent(part, fabs(whole)));
}

static void add_histograms(const Listing *listing, const Thing *thing, int row)
{
    Histograms histograms = histograms_of(thing->runs);
    int first = table_find_column(listing->table, "left_histogram");
    for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++) {
        g_autofree char *picture = histogram_picture(histograms.counts[side]);
        g_autofree char *numbers = histogram_numbers(histograms.counts[side]);
        table_set(listing->table, row, first + side, cell_text(picture));
        table_set(listing->table, row, first + 2 + side, cell_text(numbers));
    }
    table_set(listing->table, row, first + 4, value_cell(listing, histograms.from));
    table_set(listing->table, row, first + 5, value_cell(listing, histograms.to));
}

static int add_row(const Listing *listing, const Thing *thing, const Judgement *judgement,
                   int parent_row)
{
    double left = judgement->sides[SIDE_LEFT].value, right = judgement->sides[SIDE_RIGHT].value;
    bool has_values = judgement->verdict,
         has_times = has_values && listing->aspect != ASPECT_COUNTERS;
    double lowest = right - judgement->margin;
    lowest = has_times && lowest < 0 ? 0 : lowest;
    bool has_counts = thing->depth > 1;
    const Thing *process = thing;
    while (process->depth > 1)
        process = process->parent;
    int row = TABLE_ADD_CHILD(
        listing->table, parent_row, cell_text(thing->name), value_cell(listing, left),
        value_cell(listing, right), value_cell(listing, right - left),
        percent_cell(right - left, left), percent_cell(judgement->margin, left),
        percent_cell(lowest - left, left), percent_cell(right - left + judgement->margin, left),
        cell_text(judgement->verdict),
        cell_if(has_counts,
                cell_integer(MIN(sums_of(listing, thing, SIDE_LEFT)->count, TIME_LIMIT_NS))),
        cell_if(has_counts,
                cell_integer(MIN(sums_of(listing, thing, SIDE_RIGHT)->count, TIME_LIMIT_NS))),
        cell_if(has_times, value_cell(listing, total_ns(listing, thing, SIDE_LEFT))),
        cell_if(has_times, value_cell(listing, total_ns(listing, thing, SIDE_RIGHT))),
        cell_if(has_times && has_counts, value_cell(listing, self_ns(listing, thing, SIDE_LEFT))),
        cell_if(has_times && has_counts, value_cell(listing, self_ns(listing, thing, SIDE_RIGHT))),
        cell_if(has_times, percent_cell(judgement->share, 1)), cell_text(process->name));
    if (has_values && !is_of_functions(listing))
        add_histograms(listing, thing, row);
    return row;
}

/* An event that never ends has no time, so its children count as outermost. */
static double most_time_ns(const Listing *listing, const Thing *thing)
{
    double most_ns = larger_total_ns(listing, thing);
    for (guint i = 0; i < thing->children->len; i++)
        most_ns = fmax(most_ns, most_time_ns(listing, thing->children->pdata[i]));
    return most_ns;
}

/* In a list of functions, the callers of a changed one would otherwise crowd it out. */
static double weight_of(const Listing *listing, const Thing *thing)
{
    if (listing->aspect == ASPECT_FUNCTIONS && thing->depth > 1)
        return fabs(self_ns(listing, thing, SIDE_RIGHT) - self_ns(listing, thing, SIDE_LEFT));
    return larger_total_ns(listing, thing) > 0 ? larger_total_ns(listing, thing)
                                               : most_time_ns(listing, thing);
}

static int compare_things(const void *first, const void *second, void *listing)
{
    const Thing *a = *(Thing *const *)first, *b = *(Thing *const *)second;
    if (a->is_title != b->is_title)
        return b->is_title - a->is_title;
    int order = statistic_order(&(double){weight_of(listing, b)}, &(double){weight_of(listing, a)});
    return order ? order : strcmp(a->name, b->name);
}

static bool holds_something(const Listing *listing, const Thing *thing)
{
    bool found =
        larger_total_ns(listing, thing) > 0 ||
        sums_of(listing, thing, SIDE_LEFT)->count + sums_of(listing, thing, SIDE_RIGHT)->count > 0;
    for (guint i = 0; !found && i < thing->children->len; i++)
        found = holds_something(listing, thing->children->pdata[i]);
    return found;
}

static void add_children(Listing *listing, const Thing *parent, const Judgement *above,
                         int parent_row)
{
    const atomic_bool *cancel = listing->comparison->cancel;
    g_ptr_array_sort_with_data(parent->children, compare_things, listing);
    for (guint i = 0; i < parent->children->len && !(cancel && *cancel); i++) {
        const Thing *thing = parent->children->pdata[i];
        if (!holds_something(listing, thing))
            continue;
        Judgement judgement = judge(listing, thing, above);
        add_children(listing, thing, &judgement, add_row(listing, thing, &judgement, parent_row));
    }
}

static Table *table_for(const Listing *listing)
{
    static const char *const titles[] = {"Event", "Counter", "Function", "Function"};
    Column own[G_N_ELEMENTS(columns)];
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        own[i] = columns[i];
        if (listing->aspect == ASPECT_COUNTERS && own[i].kind == COLUMN_DURATION)
            own[i].kind = COLUMN_REAL;
        if (is_of_functions(listing) && g_str_has_suffix(own[i].key, "_histogram"))
            own[i].use = COLUMN_LINK;
        if ((is_of_functions(listing) && g_str_has_suffix(own[i].key, "_self")) ||
            (listing->aspect == ASPECT_EVENTS && listing->comparison->budgets->len &&
             g_str_has_suffix(own[i].key, "_total")))
            own[i].use = COLUMN_SHOWN;
    }
    own[0].title = titles[listing->aspect];
    return TABLE_NEW(own);
}

/* What holds for the whole comparison is said once, under the chosen aspect. */
static void add_notes(const Listing *listing)
{
    const Comparison *comparison = listing->comparison;
    Table *table = listing->table;
    const char *unit = listing->by_frame ? "frame" : "run";
    if (listing->is_chosen && comparison->budgets->len)
        table_note(
            table, "Left are the %ld frames that keep \"%s\", and right the %ld that break it.",
            comparison->frame_counts[SIDE_LEFT], g_array_index(comparison->budgets, Budget, 0).text,
            comparison->frame_counts[SIDE_RIGHT]);
    if (is_of_functions(listing))
        table_note(table, "Times are for each %s, with callees; counts are of %s.", unit,
                   comparison->has_calls ? "calls" : "samples");
    else if (listing->is_chosen)
        table_note(table, "Left and right are the %s of each %s.", comparison->statistic.name,
                   listing->aspect == ASPECT_EVENTS ? "event" : "counter");
    if (listing->is_chosen &&
        comparison->run_counts[SIDE_LEFT] + comparison->run_counts[SIDE_RIGHT] == 2 &&
        !comparison->budgets->len && listing->aspect != ASPECT_COUNTERS)
        table_note(
            table,
            "One run on each side cannot show how much runs differ; several give a safer verdict.");
    if (listing->is_chosen && listing->judged_count == 0 && !isnan(comparison->threshold) &&
        listing->aspect != ASPECT_COUNTERS)
        table_note(table, "Nothing was judged: that takes five values, or two runs, on each side.");
    if (comparison->thing_counts[listing->aspect] == THING_LIMIT)
        table_note(table, "Only the first %d names were compared.", THING_LIMIT);
}

Table *comparison_table(const Comparison *comparison, Aspect aspect)
{
    Listing listing = {.comparison = comparison, .aspect = aspect};
    Aspect chosen;
    listing.is_chosen = comparison_choose_aspect(comparison, &chosen, NULL) && chosen == aspect;
    listing.by_frame =
        comparison->frame_format && !(is_of_functions(&listing) && comparison->has_calls);
    for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
        listing.units[side] = MAX(
            listing.by_frame ? comparison->frame_counts[side] : comparison->run_counts[side], 1);
    listing.whole_ns = fmax(most_time_ns(&listing, comparison->roots[aspect]), 1);
    listing.table = table_for(&listing);
    add_children(&listing, comparison->roots[aspect], &(Judgement){0}, TABLE_ROOT);
    add_notes(&listing);
    return listing.table;
}

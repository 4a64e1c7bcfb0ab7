/* What is worth making faster: functions, events and locks, by the predicted gain from halving
 * each. */
#include <math.h>

#include "analysis/predict/candidates.h"
#include "analysis/query/label.h"
#include "analysis/query/view.h"
#include "base/each.h"
#include "instrument/plan/advice.h"

/* A function with this share of the title's time on the cores is hot. */
#define HOT_SHARE 0.05
/* It gains nothing below this many percent, and a tenth of what its time promises. */
#define NO_GAIN_PERCENT 1.0
#define NAMED_LIMIT 6

static const Column columns[] = {
    {"name", "If halved", COLUMN_TEXT, COLUMN_SHOWN},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"gain", "Predicted gain", COLUMN_PERCENT, COLUMN_SHOWN},
    {"least_gain", "At least", COLUMN_PERCENT, COLUMN_SHOWN},
    {"most_gain", "At most", COLUMN_PERCENT, COLUMN_SHOWN},
    {"p99_gain", "At p99", COLUMN_PERCENT, COLUMN_SHOWN},
    {"saved", "Saved", COLUMN_DURATION, COLUMN_SHOWN},
    {"cpu_percent", "CPU %", COLUMN_PERCENT, COLUMN_SHOWN},
    {"after", "Predicted mean", COLUMN_DURATION, COLUMN_EXTRA},
    {"gains_nothing", "Hot, but gains nothing", COLUMN_FLAG, COLUMN_EXTRA},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
    {"lock_id", "Lock id", COLUMN_ID, COLUMN_LINK},
};

static double total_run_ns(const Workload *workload)
{
    double run_ns = 0;
    FOR_EACH (const Actor, actor, workload->actors)
        run_ns += actor->is_queue ? 0 : (double)actor->run_ns;
    return run_ns;
}

/* Returns whether it is a hot function that gains nothing. */
static bool add_row(Table *table, Predictor *predictor, const Candidate *candidate)
{
    static const char *const kinds[] = {"function", "event", "lock"};
    g_autoptr(GArray) speedups = speedups_new();
    const Speedup *speedup = candidate_add_speedup(speedups, predictor, candidate, 0.5);
    Prediction prediction = predictor_predict(predictor, &(Change){speedup, 1, 1});
    guint sample_count;
    double time_ns = speedup_time_ns(speedup, predictor->graph, &sample_count);
    double run_ns = total_run_ns(predictor->workload), after_ns = prediction.after_ns[FRAME_MEAN];
    double saved_ns = predictor->before_ns[FRAME_MEAN] - after_ns;
    double gain = predictor_gain(predictor, FRAME_MEAN, after_ns);
    bool gains_nothing = candidate->kind == CANDIDATE_FUNCTION && time_ns >= HOT_SHARE * run_ns &&
                         gain < NO_GAIN_PERCENT &&
                         saved_ns * predictor->workload->frames->len < time_ns / 20;
    TABLE_ADD(table, cell_text(candidate->name), cell_text(kinds[candidate->kind]), cell_real(gain),
              cell_real(predictor_gain(predictor, FRAME_MEAN, prediction.high_ns[FRAME_MEAN])),
              cell_real(predictor_gain(predictor, FRAME_MEAN, prediction.low_ns[FRAME_MEAN])),
              cell_real(predictor_gain(predictor, FRAME_P99, prediction.after_ns[FRAME_P99])),
              cell_integer(gain ? llround(saved_ns) : 0), cell_percent(time_ns, run_ns),
              cell_integer(llround(after_ns)), cell_integer(gains_nothing),
              cell_if(candidate->kind == CANDIDATE_FUNCTION, cell_id(candidate->id)),
              cell_if(candidate->kind == CANDIDATE_LOCK, cell_id(candidate->id)));
    return gains_nothing;
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(Predictor) predictor = predictor_new(filter, NULL, error);
    if (!predictor)
        return NULL;
    Table *table = TABLE_NEW(columns);
    g_autoptr(GArray) candidates = candidates_new(predictor);
    g_autoptr(GPtrArray) idle_names = g_ptr_array_new();
    FOR_EACH (const Candidate, candidate, candidates) {
        if (!filter_cancelled(filter) && add_row(table, predictor, candidate))
            g_ptr_array_add(idle_names, (void *)candidate->name);
    }
    table_sort(table, "-gain", error);
    table_show_if(table, "p99_gain", predictor->workload->has_frames);
    g_autofree char *names = advice_join(idle_names, NAMED_LIMIT, "and");
    if (names)
        table_note(table, "Hot, but with nothing to gain: %s.", names);
    if (table->row_count == 0)
        table_note(table, "There are no samples or events here to make faster.");
    predictor_label(predictor, table);
    return table;
}

const View speedups_view = {
    .name = "speedups",
    .summary = "What is worth making faster, by the predicted gain from halving it",
    .parameters = PARAMETERS(WORKLOAD_PARAMETERS),
    .text_row_limit = 25,
    .run = run};

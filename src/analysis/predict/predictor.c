#include "analysis/predict/predictor.h"

#include <math.h>

#include "analysis/predict/doubts.h"
#include "analysis/query/label.h"
#include "analysis/query/statistic.h"
#include "analysis/timeline/track.h"
#include "base/each.h"

/* A range reaches past the readings by a share of the time before, for what differs from run to
 * run; by a share of the change, for what the replay leaves out; and for the slowest frames, by a
 * share of their excess, which is largely chance. */
#define RUN_MARGIN 0.015
#define CHANGE_MARGIN 0.06
#define TAIL_MARGIN 0.2

static void measure(const double *frames_ns, guint count, double *statistics_ns)
{
    static const double percents[] = {[FRAME_MEDIAN] = 50, [FRAME_P99] = 99, [FRAME_MAX] = 100};
    g_autofree double *sorted = g_memdup2(frames_ns, count * sizeof(double));
    qsort(sorted, count, sizeof(double), statistic_order);
    statistics_ns[FRAME_MEAN] = 0;
    for (guint i = 0; i < count; i++)
        statistics_ns[FRAME_MEAN] += sorted[i] / count;
    for (FrameStatistic i = FRAME_MEDIAN; i < FRAME_STATISTIC_COUNT; i++)
        statistics_ns[i] =
            sorted[(guint)statistic_rank(&(Statistic){false, percents[i], ""}, count) - 1];
}

Predictor *predictor_new(const Filter *filter, const GPtrArray *patterns, GError **error)
{
    Workload *workload = workload_new(filter, patterns, error);
    if (!workload)
        return NULL;
    g_autoptr(Predictor) predictor = g_new(Predictor, 1);
    Graph *graph = graph_new(workload);
    GArray *locked_code = locked_code_new(graph);
    *predictor = (Predictor){workload, graph, g_ptr_array_new_with_free_func(g_free), locked_code,
                             variants_new(graph, locked_code)};
    double *frames_ns = predictor_likely(predictor)->frames_ns;
    FOR_EACH (const Frame, frame, workload->frames)
        frames_ns[frame_index] = frame_length_ns(frame);
    measure(frames_ns, workload->frames->len, predictor->before_ns);
    return doubts_find(graph, predictor->doubts, error) ? g_steal_pointer(&predictor) : NULL;
}

void predictor_free(Predictor *predictor)
{
    if (!predictor)
        return;
    graph_free(predictor->graph);
    workload_free(predictor->workload);
    g_ptr_array_unref(predictor->doubts);
    g_array_unref(predictor->locked_code);
    g_array_unref(predictor->variants);
    g_free(predictor);
}

double predictor_try(Predictor *predictor, const Change *change)
{
    g_auto(Savings) savings = savings_of(predictor->graph, change);
    variant_replay(predictor_likely(predictor), change, &savings);
    return predictor_likely(predictor)->mean_ns;
}

/* The relative error of the time that samples give the speedups: two standard deviations. */
static double sampling_error(const Predictor *predictor, const Change *change)
{
    guint count = 0;
    for (guint i = 0; i < change->speedup_count; i++) {
        const Speedup *speedup = &change->speedups[i];
        FOR_EACH (const PoolSample, sample, predictor->graph->samples)
            count += speedup->paths[sample->path];
    }
    double stack_count = count / samples_per_stack(predictor->workload->filter->capture);
    return count
               ? 2 * sqrt(MAX(1 - (double)count / predictor->graph->samples->len, 0) / stack_count)
               : 0;
}

/* Where waits are hidden, the work may count for nothing, or all of it may be on the path. */
static void span_doubts(const Predictor *predictor, const Change *change, const Savings *savings,
                        Prediction *prediction)
{
    double most_share = 0;
    for (guint i = 0; i < change->speedup_count; i++)
        most_share = MAX(most_share, change->speedups[i].share * change->extent);
    double all_ns = predictor->before_ns[FRAME_MEAN] * predictor->workload->frames->len;
    double left = 1 - MIN(all_ns > 0 ? savings->total_ns / all_ns : 0, most_share);
    for (FrameStatistic i = 0; i < FRAME_STATISTIC_COUNT; i++) {
        prediction->low_ns[i] = MIN(prediction->low_ns[i], left * predictor->before_ns[i]);
        prediction->high_ns[i] = MAX(prediction->high_ns[i], predictor->before_ns[i]);
    }
}

static void add_margins(const Predictor *predictor, const Change *change, Prediction *prediction)
{
    double change_margin = CHANGE_MARGIN + sampling_error(predictor, change);
    /* How a scheduler places threads on other cores is not known. */
    bool has_other_cores =
        change_core_count(change, predictor->workload) != predictor->workload->core_count;
    change_margin += has_other_cores ? CHANGE_MARGIN : 0;
    for (FrameStatistic i = 0; i < FRAME_STATISTIC_COUNT; i++) {
        double before_ns = predictor->before_ns[i], after_ns = prediction->after_ns[i];
        double margin_ns = RUN_MARGIN * before_ns + change_margin * fabs(before_ns - after_ns);
        if (i >= FRAME_P99)
            margin_ns += TAIL_MARGIN * (after_ns - prediction->after_ns[FRAME_MEDIAN]);
        prediction->low_ns[i] = MAX(prediction->low_ns[i] - margin_ns, 0);
        prediction->calm_low_ns[i] = MAX(prediction->calm_low_ns[i] - margin_ns, 0);
        prediction->high_ns[i] += margin_ns;
        if (i < FRAME_P99)
            continue;
        /* A higher percentile is never the shorter one. */
        prediction->low_ns[i] = MAX(prediction->low_ns[i], prediction->low_ns[i - 1]);
        prediction->calm_low_ns[i] =
            MAX(prediction->calm_low_ns[i], prediction->calm_low_ns[i - 1]);
        prediction->high_ns[i] = MAX(prediction->high_ns[i], prediction->high_ns[i - 1]);
    }
}

typedef struct Trial {
    Variant *variant;
    const Change *change;
    const Savings *savings;
    GThread *thread;
    double after_ns[FRAME_STATISTIC_COUNT];
    double bare_ns[FRAME_STATISTIC_COUNT];
} Trial;

static void *run_trial(void *data)
{
    Trial *trial = data;
    Variant *variant = trial->variant;
    variant_replay(variant, trial->change, trial->savings);
    measure(variant->frames_ns, variant->graph->workload->frames->len, trial->after_ns);
    measure(variant->bare_ns, variant->graph->workload->frames->len, trial->bare_ns);
    return NULL;
}

/* One for each variant, each run on a thread of its own if that can be had. */
static Trial *trials_new(Predictor *predictor, const Change *change, const Savings *savings)
{
    Trial *trials = g_new(Trial, predictor->variants->len);
    FOR_EACH (Variant, variant, predictor->variants) {
        Trial *trial = &trials[variant_index];
        *trial = (Trial){variant, change, savings};
        trial->thread = variant_index ? g_thread_try_new("replay", run_trial, trial, NULL) : NULL;
    }
    for (Trial *trial = trials; trial < trials + predictor->variants->len; trial++) {
        if (trial->thread)
            g_thread_join(trial->thread);
        else
            run_trial(trial);
    }
    return trials;
}

Prediction predictor_predict(Predictor *predictor, const Change *change)
{
    g_auto(Savings) savings = savings_of(predictor->graph, change);
    g_autofree Trial *trials = trials_new(predictor, change, &savings);
    bool is_changed = savings.total_ns > 0 || change->core_count || change->lock_ids;
    Prediction prediction = {0};
    for (FrameStatistic i = 0; i < FRAME_STATISTIC_COUNT; i++)
        prediction.after_ns[i] = prediction.low_ns[i] = prediction.calm_low_ns[i] =
            trials->after_ns[i];
    for (const Trial *trial = trials; trial < trials + predictor->variants->len; trial++) {
        for (FrameStatistic i = 0; i < FRAME_STATISTIC_COUNT; i++) {
            prediction.low_ns[i] = MIN(prediction.low_ns[i], trial->after_ns[i]);
            prediction.high_ns[i] = MAX(prediction.high_ns[i], trial->after_ns[i]);
            if (is_changed)
                prediction.calm_low_ns[i] = MIN(prediction.calm_low_ns[i], trial->bare_ns[i]);
        }
        if (trial->variant->other_threads == 0)
            prediction.spread_ns = prediction.high_ns[FRAME_MEAN] - prediction.low_ns[FRAME_MEAN];
    }
    if (predictor->doubts->len)
        span_doubts(predictor, change, &savings, &prediction);
    if (is_changed)
        add_margins(predictor, change, &prediction);
    for (FrameStatistic i = 0; i < FRAME_STATISTIC_COUNT; i++)
        prediction.calm_low_ns[i] = MIN(prediction.calm_low_ns[i], prediction.low_ns[i]);
    return prediction;
}

double predictor_gain(const Predictor *predictor, FrameStatistic statistic, double time_ns)
{
    double before_ns = predictor->before_ns[statistic];
    return before_ns > 0 ? (double)llround(10000 * (1 - time_ns / before_ns)) / 100 : 0;
}

void predictor_label(const Predictor *predictor, Table *table)
{
    const Workload *workload = predictor->workload;
    const Filter *filter = workload->filter;
    const char *thread = label_thread(filter, workload_actor(workload, workload->subject)->lane_id);
    if (workload->has_frames)
        table_note(table, "This is a prediction, from a replay of %s of %s. Frames are %s.",
                   label_count(filter, workload->frames->len, "frame", "frames"), thread,
                   frame_source_words(workload->frame_source));
    else
        table_note(table,
                   "This is a prediction, from a replay of the whole run, which ends with %s.",
                   thread);
    FOR_EACH_POINTER (const char, doubt, predictor->doubts)
        table_note(table, "%s The range therefore reaches from no gain to all of the time saved.",
                   doubt);
}

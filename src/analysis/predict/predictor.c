#include "analysis/predict/predictor.h"

#include <math.h>

#include "analysis/predict/doubts.h"
#include "analysis/query/label.h"
#include "analysis/query/statistic.h"
#include "base/each.h"

/* A range reaches past the readings by a share of the time before, for what differs from run to
 * run; by a share of the change, for what the replay leaves out; and for the slowest frames, by a
 * share of their excess, which is largely chance. */
#define RUN_MARGIN 0.04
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
    *predictor = (Predictor){workload,
                             graph,
                             g_ptr_array_new_with_free_func(g_free),
                             locked_code_new(graph),
                             id_set_new(),
                             .ends_ns = g_new(double, graph->step_count),
                             .frames_ns = g_new0(double, workload->frames->len)};
    FOR_EACH (const Frame, frame, workload->frames)
        predictor->frames_ns[frame_index] = (double)(frame->end.time_ns - frame->start.time_ns);
    measure(predictor->frames_ns, workload->frames->len, predictor->before_ns);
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
    g_array_unref(predictor->no_locks);
    g_free(predictor->ends_ns);
    g_free(predictor->frames_ns);
    g_free(predictor);
}

ReplayPlan predictor_plan(const Predictor *predictor, const Change *change)
{
    return (ReplayPlan){READING_LIKELY, change->core_count ?: predictor->workload->core_count, NULL,
                        change->lock_ids ?: predictor->no_locks};
}

static double time_at(const Predictor *predictor, guint point)
{
    const Point *at = &predictor->graph->frames[point];
    return predictor->ends_ns[at->step] + at->delay_ns;
}

/* A replay knows only the holds that somebody waited for, but no run is shorter than all the holds
 * of one lock. Returns by how much the replay falls short of that. */
static double find_stretch(Predictor *predictor, const ReplayPlan *plan, const Savings *savings)
{
    const Workload *workload = predictor->workload;
    const Actor *subject = workload_actor(workload, workload->subject);
    guint last = workload->frames->len - 1;
    double was_ns = (double)(workload_frame(workload, last)->end.time_ns -
                             workload_frame(workload, 0)->start.time_ns);
    double span_ns = time_at(predictor, 2 * last + 1) - time_at(predictor, 0);
    double stretch = 1;
    predictor->full_lock_id = 0;
    FOR_EACH (const LockedCode, code, predictor->locked_code) {
        double life_ns = (double)(subject->end_ns - subject->start_ns);
        if (id_set_has(plan->lock_ids, code->lock_id) || span_ns <= 0 || code->held_ns > life_ns ||
            capture_lock(workload->filter->capture, code->lock_id)->kind == LOCK_RWLOCK)
            continue;
        double held_ns = locked_code_time_ns(code, predictor->graph, savings) * was_ns / life_ns;
        if (held_ns > stretch * span_ns) {
            stretch = held_ns / span_ns;
            predictor->full_lock_id = code->lock_id;
        }
    }
    return stretch;
}

static void replay_frames(Predictor *predictor, const Change *change, const Savings *savings,
                          Reading reading)
{
    ReplayPlan plan = predictor_plan(predictor, change);
    plan.reading = reading;
    plan.saved_ns = savings->step_ns;
    replay(predictor->graph, &plan, predictor->ends_ns);
    double stretch = reading == READING_LOOSE ? 1 : find_stretch(predictor, &plan, savings);
    for (guint i = 0; i < predictor->workload->frames->len; i++)
        predictor->frames_ns[i] =
            stretch * MAX(time_at(predictor, 2 * i + 1) - time_at(predictor, 2 * i), 0);
}

double predictor_try(Predictor *predictor, const Change *change)
{
    g_auto(Savings) savings =
        savings_of(predictor->graph, change->speedups, change->speedup_count, change->extent);
    replay_frames(predictor, change, &savings, READING_LIKELY);
    double total_ns = 0;
    for (guint i = 0; i < predictor->workload->frames->len; i++)
        total_ns += predictor->frames_ns[i];
    return total_ns / predictor->workload->frames->len;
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
    return count ? 2 * sqrt(MAX(1 - (double)count / predictor->graph->samples->len, 0) / count) : 0;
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
        predictor_plan(predictor, change).core_count != predictor->workload->core_count;
    change_margin += has_other_cores ? CHANGE_MARGIN : 0;
    for (FrameStatistic i = 0; i < FRAME_STATISTIC_COUNT; i++) {
        double before_ns = predictor->before_ns[i], after_ns = prediction->after_ns[i];
        double margin_ns = RUN_MARGIN * before_ns + change_margin * fabs(before_ns - after_ns);
        if (i >= FRAME_P99)
            margin_ns += TAIL_MARGIN * (after_ns - prediction->after_ns[FRAME_MEDIAN]);
        prediction->low_ns[i] = MAX(prediction->low_ns[i] - margin_ns, 0);
        /* A replay on other cores has them to itself, which a rerun may not. */
        prediction->high_ns[i] *= has_other_cores ? predictor->graph->crowding : 1;
        prediction->high_ns[i] += margin_ns;
    }
}

Prediction predictor_predict(Predictor *predictor, const Change *change)
{
    g_auto(Savings) savings =
        savings_of(predictor->graph, change->speedups, change->speedup_count, change->extent);
    Prediction prediction = {0};
    for (FrameStatistic i = 0; i < FRAME_STATISTIC_COUNT; i++)
        prediction.low_ns[i] = INFINITY;
    for (int reading = READING_COUNT - 1; reading >= READING_LIKELY; reading--) {
        if (!(predictor->graph->distinct_readings & 1 << reading))
            continue;
        replay_frames(predictor, change, &savings, reading);
        measure(predictor->frames_ns, predictor->workload->frames->len, prediction.after_ns);
        for (FrameStatistic i = 0; i < FRAME_STATISTIC_COUNT; i++) {
            prediction.low_ns[i] = MIN(prediction.low_ns[i], prediction.after_ns[i]);
            prediction.high_ns[i] = MAX(prediction.high_ns[i], prediction.after_ns[i]);
        }
    }
    prediction.spread_ns = prediction.high_ns[FRAME_MEAN] - prediction.low_ns[FRAME_MEAN];
    if (predictor->doubts->len)
        span_doubts(predictor, change, &savings, &prediction);
    if (savings.total_ns > 0 || change->core_count || change->lock_ids)
        add_margins(predictor, change, &prediction);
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

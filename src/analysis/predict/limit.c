#include "analysis/predict/limit.h"

#include <math.h>

#include "analysis/gpu/gpu.h"
#include "analysis/locks/lock.h"
#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "base/duration.h"
#include "base/each.h"

/* The speedup at which the gain's first slope is taken. */
#define FIRST_SHARE 0.05
/* Of the frames' mean. */
#define LEAST_GAIN 0.005

typedef enum DelayKind {
    DELAY_NONE,
    DELAY_FOR_ACTOR,
    DELAY_FOR_LOCK,
    DELAY_FOR_TICK,
    DELAY_FOR_CORE,
    DELAY_FIXED /* a sleep, the disk, or something outside the capture */
} DelayKind;

/* Time in the frames in which their thread did not run. */
typedef struct Delay {
    DelayKind kind;
    int id; /* of the actor, the lock or the clock; for a fixed wait, its reason */
    double time_ns;
} Delay;

typedef struct Delays {
    GHashTable *places;
    GArray *list;
    GHashTable *first_made; /* by the actor that made it */
} Delays;

static void add_delay(Delays *delays, DelayKind kind, int id, double time_ns)
{
    Delay *delay = id_map_element(delays->places, delays->list, id_key(kind, id));
    *delay = (Delay){kind, id, delay->time_ns + time_ns};
}

/* The threads that one thread makes for a job each count as one, which is the first of them. */
static int stand_in(Delays *delays, const Workload *workload, int index)
{
    const Actor *actor = workload_actor(workload, index);
    if (!actor->waits->len || !actor_wait(actor, 0)->is_birth ||
        actor->end_ns - actor->start_ns > workload->length_ns / 10)
        return index;
    void *key = id_key(0, actor_wait(actor, 0)->waker);
    if (!g_hash_table_contains(delays->first_made, key))
        g_hash_table_insert(delays->first_made, key, GINT_TO_POINTER(index));
    return GPOINTER_TO_INT(g_hash_table_lookup(delays->first_made, key));
}

static void add_step(Delays *delays, const Predictor *predictor, const ReplayPlan *plan,
                     guint index, double sign)
{
    const Step *step = &predictor->graph->steps[index];
    const double *ends_ns = predictor_likely(predictor)->ends_ns;
    double time_ns =
        sign * (ends_ns[index] - ends_ns[index - 1] - (step->run_ns - plan->saved_ns[index]));
    const Need *last = NULL;
    for (guint i = step->first_need; i < step[1].first_need; i++) {
        const Need *need = graph_need(predictor->graph, i);
        double met_ns = ends_ns[need->step] + need->delay_ns + (step->wait ? step->latency_ns : 0);
        last = replay_keeps(plan, need) && met_ns + 1 >= ends_ns[index] ? need : last;
    }
    int lock_id = last ? last->lock_id : step->wait ? step->wait->lock_id : 0;
    if (lock_id)
        add_delay(delays, DELAY_FOR_LOCK, lock_id, time_ns);
    else if (last)
        add_delay(delays, DELAY_FOR_ACTOR, stand_in(delays, predictor->workload, last->actor),
                  time_ns);
    else if (!step->wait)
        add_delay(delays, DELAY_FOR_CORE, 0, time_ns);
    else if (step->wait->rules[READING_LIKELY] == WAIT_UNTIL_TICK)
        add_delay(delays, DELAY_FOR_TICK, step->wait->clock, time_ns);
    else
        add_delay(delays, DELAY_FIXED, step->wait->reason, time_ns);
}

/* Replays the change, and adds its delays times `sign`. Returns the frames' mean. */
static double add_replay(Delays *delays, Predictor *predictor, const Change *change, double sign)
{
    g_auto(Savings) savings = savings_of(predictor->graph, change);
    Variant *likely = predictor_likely(predictor);
    variant_replay(likely, change, &savings);
    ReplayPlan plan = variant_plan(likely, change, &savings);
    FOR_EACH (const Frame, frame, predictor->workload->frames) {
        const Point *points = &predictor->graph->frames[(size_t)2 * frame_index];
        for (guint i = points[0].step + 1;
             frame->start.actor == frame->end.actor && i <= points[1].step; i++)
            add_step(delays, predictor, &plan, i, sign);
    }
    return likely->mean_ns;
}

/* What a thread mostly does when it is woken: the call by which its samples leave its longest wait,
 * or their event. */
static const char *work_of(const Workload *workload, const Actor *actor)
{
    const Wait *idle = NULL;
    FOR_EACH (const Wait, wait, actor->waits) {
        if (wait_is_for_thread(wait) && wait->path &&
            (!idle || wait_index <= actor->waits->len / 2))
            idle = wait;
    }
    CallPath anchor = call_paths_get(workload->paths, idle ? idle->path : 0);
    g_autoptr(GHashTable) counts = id_map_new(NULL);
    int64_t best_id = 0;
    guint best_count = 0;
    FOR_EACH (const Sample, sample, actor->samples) {
        CallPath path = call_path_without_kernel(call_paths_get(workload->paths, sample->path));
        int first = call_path_fork(path, anchor);
        while (first < path.length - 1 && path.calls[first].rank < CODE_LIBRARY)
            first++;
        /* The function in which a thread starts says no more than the thread's name. */
        first = MIN(first + !idle, path.length - 1);
        if (first < 0)
            continue;
        void *key = id_key(0, path.calls[first].function_id);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1;
        g_hash_table_insert(counts, key, GUINT_TO_POINTER(count));
        best_id = count > best_count ? path.calls[first].function_id : best_id;
        best_count = MAX(best_count, count);
    }
    return best_id ? label_function(workload->filter, best_id) : NULL;
}

static const char *describe_actor(const Workload *workload, const Actor *actor)
{
    const Filter *filter = workload->filter;
    if (actor->is_queue)
        return label_printf(
            filter, "the GPU's queue %s",
            gpu_queue_label(filter, lane_row_id(STREAM_GPU_QUEUES, actor->lane_id)));
    const char *work = work_of(workload, actor), *thread = label_thread(filter, actor->lane_id);
    return work ? label_printf(filter, "%s on %s", work, thread) : thread;
}

static const char *describe(const Predictor *predictor, const Change *change, Delay delay)
{
    const Workload *workload = predictor->workload;
    const Filter *filter = workload->filter;
    switch (delay.kind) {
    case DELAY_FOR_ACTOR:
        return describe_actor(workload, workload_actor(workload, delay.id));
    case DELAY_FOR_LOCK:
        return label_printf(filter, "the lock %s", lock_name(filter, delay.id));
    case DELAY_FOR_TICK:
        return label_printf(
            filter, "the display or a timer, which ticks every %s",
            duration_format(
                g_array_index(workload->clocks, Clock, delay.id).period_ns[READING_LIKELY])
                .text);
    case DELAY_FOR_CORE:
        return label_printf(filter, "a core, of which there %s %d",
                            change_core_count(change, predictor->workload) == 1 ? "is" : "are",
                            change_core_count(change, predictor->workload));
    default:
        return delay.id == REASON_DISK    ? "the disk"
               : delay.id == REASON_SLEEP ? "the end of a sleep"
                                          : "something outside the replay";
    }
}

/* The longest delay under `change`, less those under `base`, which may be NULL. Its kind is
 * DELAY_NONE unless it matters. */
static Delay find_delay(Predictor *predictor, const Change *change, const Change *base)
{
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) list = g_array_new(FALSE, TRUE, sizeof(Delay));
    g_autoptr(GHashTable) first_made = id_map_new(NULL);
    Delays delays = {places, list, first_made};
    if (base)
        add_replay(&delays, predictor, base, -1);
    double mean_ns = add_replay(&delays, predictor, change, 1);
    if (predictor_likely(predictor)->full_lock_id)
        return (Delay){DELAY_FOR_LOCK, (int)predictor_likely(predictor)->full_lock_id};
    Delay longest = {.time_ns =
                         (base ? LEAST_GAIN : 0.1) * mean_ns * predictor->workload->frames->len};
    FOR_EACH (const Delay, delay, list)
        longest = delay->time_ns > longest.time_ns ? *delay : longest;
    return longest;
}

static const char *subject_words(const Predictor *predictor)
{
    return predictor->workload->has_frames ? "the frame" : "the run";
}

static void describe_no_gain(Predictor *predictor, const Change *change, const char *what,
                             Table *table)
{
    Delay delay = find_delay(predictor, change, NULL);
    if (delay.kind)
        table_note(table, "Making %s faster gains nothing: %s waits for %s.", what,
                   subject_words(predictor), describe(predictor, change, delay));
    else
        table_note(table, "Making %s faster gains nothing: %s does not wait for it.", what,
                   subject_words(predictor));
}

/* The least share at which the mean falls to `mean_ns`. `unit` is the extent for all of the time.
 */
static double find_share(Predictor *predictor, Change change, double unit, double mean_ns)
{
    double low = 0, high = 1;
    while (high - low > FIRST_SHARE) {
        double middle = (low + high) / 2;
        change.extent = middle * unit;
        *(predictor_try(predictor, &change) > mean_ns ? &low : &high) = middle;
    }
    return high;
}

/* What the subject's own work gets shorter by, for each frame. */
static double own_saving_ns(const Predictor *predictor, const Change *change)
{
    g_auto(Savings) savings = savings_of(predictor->graph, change);
    const guint *steps = &predictor->graph->first_steps[predictor->workload->subject];
    double saved_ns = 0;
    for (guint i = steps[0]; i < steps[1]; i++)
        saved_ns += savings.step_ns[i];
    return saved_ns / predictor->workload->frames->len;
}

static void describe_steady_gain(Predictor *predictor, const Change *change, const Change *base,
                                 const char *what, double all_ns, double gain, Table *table)
{
    Delay delay = own_saving_ns(predictor, change) > 2 * all_ns
                      ? find_delay(predictor, change, base)
                      : (Delay){0};
    if (delay.kind)
        table_note(table,
                   "Most of the time saved goes to waiting for %s. With no time in %s, the gain "
                   "would be %.0f%%.",
                   describe(predictor, change, delay), what, gain);
    else
        table_note(table, "Nothing else takes over: with no time in %s, the gain would be %.0f%%.",
                   what, gain);
}

/* A gain mostly rises along its first slope and then along its last, and the limit lies where those
 * meet. Under a display it rises in stairs, and the limit is searched for. */
static void describe_speedups(Predictor *predictor, Change change, Table *table)
{
    double most_share = 0;
    for (guint i = 0; i < change.speedup_count; i++)
        most_share = MAX(most_share, change.speedups[i].share);
    const double shares[] = {0, FIRST_SHARE, 1 - 2 * FIRST_SHARE, 1};
    double means_ns[G_N_ELEMENTS(shares)];
    Change base = change;
    base.extent = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
        change.extent = shares[i] / most_share;
        means_ns[i] = predictor_try(predictor, &change);
    }
    const char *what = change.speedup_count == 1 ? change.speedups[0].name : "these";
    double all_ns = means_ns[0] - means_ns[3];
    double first_slope = (means_ns[0] - means_ns[1]) / FIRST_SHARE;
    double last_slope = (means_ns[2] - means_ns[3]) / (2 * FIRST_SHARE);
    if (all_ns <= LEAST_GAIN * means_ns[0]) {
        describe_no_gain(predictor, &change, what, table);
        return;
    }
    double gain = 100 * all_ns / means_ns[0];
    if (last_slope >= 0.6 * MAX(first_slope, all_ns)) {
        describe_steady_gain(predictor, &change, &base, what, all_ns, gain, table);
        return;
    }
    Delay delay = find_delay(predictor, &change, &base);
    delay = delay.kind ? delay : find_delay(predictor, &change, NULL);
    double knee = first_slope > 1.1 * all_ns && delay.kind != DELAY_FOR_TICK
                      ? CLAMP((all_ns - last_slope) / (first_slope - last_slope), 0, 1)
                      : find_share(predictor, change, 1 / most_share, means_ns[3] + all_ns / 10);
    table_note(table, "Past %.0f%%, %s %s%s. With no time in %s, the gain would be %.0f%%.",
               100 * knee, subject_words(predictor),
               delay.kind ? "waits for " : "no longer waits for it",
               delay.kind ? describe(predictor, &change, delay) : "", what, gain);
}

/* Frames that leave out their wait for the display get shorter, but no more of them are shown. */
static void describe_pacing(const Predictor *predictor, Table *table)
{
    const Workload *workload = predictor->workload;
    guint outside_count = 0;
    const Wait *paced = NULL;
    FOR_EACH (const Wait, wait, workload_actor(workload, workload->subject)->waits) {
        if (wait->rules[READING_LIKELY] == WAIT_UNTIL_TICK && wait->end_ns > wait->start_ns &&
            !workload_frame_at(workload, wait->start_ns + (wait->end_ns - wait->start_ns) / 2)) {
            outside_count++;
            paced = wait;
        }
    }
    if (paced && workload->has_frames && outside_count > workload->frames->len / 2)
        table_note(
            table,
            "Between frames the title waits for a tick every %s, so shorter frames leave "
            "more time to spare at the same rate.",
            duration_format(
                g_array_index(workload->clocks, Clock, paced->clock).period_ns[READING_LIKELY])
                .text);
}

void limit_describe(Predictor *predictor, const Change *change, Table *table)
{
    bool has_speedup = false;
    for (guint i = 0; i < change->speedup_count; i++)
        has_speedup |= change->speedups[i].share > 0;
    Delay delay = has_speedup ? (Delay){0} : find_delay(predictor, change, NULL);
    if (has_speedup)
        describe_speedups(predictor, *change, table);
    else if (delay.kind)
        table_note(table, "What %s then waits for most is %s.", subject_words(predictor),
                   describe(predictor, change, delay));
    else
        table_note(table, "What limits %s then is its own thread's work.",
                   subject_words(predictor));
    describe_pacing(predictor, table);
}

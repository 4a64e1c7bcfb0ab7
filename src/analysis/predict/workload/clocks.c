/* A capture does not say what a sleep was asked for. Where a thread that comes later sleeps so much
 * less, the waits at that place keep a deadline; elsewhere they keep their length. */
#include <math.h>

#include "analysis/predict/quantile.h"
#include "analysis/predict/workload/parts.h"
#include "analysis/query/id_map.h"
#include "base/duration.h"
#include "base/each.h"

#define FEWEST_WAITS 4
#define FEWEST_FITTED_WAITS 16
#define VOTE_LIMIT_NS (500 * MICROSECOND_NS)
#define FEWEST_OVERRUNS 3
#define REFRESH_NS (SECOND_NS / 60)
#define SHORTEST_REFRESH_NS (SECOND_NS / 170)

static void find_periodic(Actor *actor)
{
    int64_t timed_ns = 0, woken_ns = 0;
    FOR_EACH (const Wait, wait, actor->waits) {
        bool is_last = wait_index + 1 == actor->waits->len && wait_index > 0;
        if (wait_is_for_thread(wait) && !wait->may_be_timed && !is_last)
            woken_ns += wait->end_ns - wait->start_ns;
        else if ((wait->waker == NO_ACTOR || wait->may_be_timed) && wait->reason != REASON_DISK)
            timed_ns += wait->end_ns - wait->start_ns;
    }
    actor->is_periodic = timed_ns > woken_ns && timed_ns > (actor->end_ns - actor->start_ns) / 20;
}

/* A thread that does little but pass on a timer's ticks stands for that timer. */
static bool may_be_paced(const Workload *workload, const Wait *wait)
{
    if (wait->reason == REASON_DISK || wait->reason == REASON_LOCK ||
        wait->reason == REASON_STOPPED || wait->rules[READING_LIKELY] == WAIT_UNTIL_EDGES ||
        wait->is_birth)
        return false;
    const Actor *waker = wait->waker == NO_ACTOR ? NULL : workload_actor(workload, wait->waker);
    return !waker || wait->may_be_timed ||
           (waker->is_periodic && wait->waker != workload->subject &&
            waker->run_ns < (waker->end_ns - waker->start_ns) / 50);
}

/* The waits of one thread at one call stack. */
typedef struct Place {
    Workload *workload;
    int actor;
    GPtrArray *waits;
} Place;

typedef struct Rhythm {
    guint count;
    double period_ns;
    double length_ns; /* the median */
    double longest_ns;
    double deadline_share; /* of the evidence, which is otherwise for a fixed length */
    double steady_share;   /* of the intervals, which are whole periods */
    double halfway_share;  /* which are half a period off that */
    double slope;          /* how much longer a wait is, for each unit of work before it */
    double correlation;    /* of those two */
    guint late_count;      /* waits of a thread that had missed a tick */
} Rhythm;

static guint frames_between(const Place *place, const Wait *wait, const Wait *next)
{
    const Workload *workload = place->workload;
    return workload->has_frames && place->actor == workload->subject
               ? workload_frames_until(workload, next->start_ns) -
                     workload_frames_until(workload, wait->start_ns)
               : 0;
}

/* Of two turns in a row, the lengths of the waits are more alike, or the times from wake to wake. A
 * turn counts for more, the more the work before its wait differed. */
static double weigh_deadline(const double *intervals, const double *lengths, guint count)
{
    double for_deadline = 0, all = 0;
    for (guint i = 1; i < count; i++) {
        double interval_change = fabs(intervals[i] - intervals[i - 1]);
        double length_change = fabs(lengths[i] - lengths[i - 1]);
        double weight = MIN(fabs(interval_change - length_change), VOTE_LIMIT_NS);
        /* A missed tick changes the interval, and the length with it. */
        if (MIN(interval_change, length_change) > MAX(interval_change, length_change) / 4)
            weight /= 16;
        for_deadline += length_change > interval_change ? weight : 0;
        all += weight;
    }
    return all > 0 ? for_deadline / all : 0.5;
}

/* The shortest interval that is common. */
static double find_period(GArray *intervals)
{
    double short_ns = quantile(intervals, 0.15);
    const double *sorted = (const double *)intervals->data;
    size_t first = PARTITION_POINT(i, intervals->len, sorted[i] < 0.8 * short_ns);
    size_t end = PARTITION_POINT(i, intervals->len, sorted[i] <= 1.25 * short_ns);
    return sorted[(first + end - 1) / 2];
}

/* Fits a line to the waits' lengths over the work before them, in the turns that missed no tick. */
static void fit_lengths(Rhythm *rhythm, const double *intervals, const double *lengths)
{
    double count = 0, work = 0, length = 0, work_squares = 0, length_squares = 0, products = 0;
    for (guint i = 0; i < rhythm->count; i++) {
        double work_ns = intervals[i] - lengths[i];
        if (work_ns > rhythm->period_ns)
            continue;
        count++;
        work += work_ns;
        length += lengths[i];
        work_squares += work_ns * work_ns;
        length_squares += lengths[i] * lengths[i];
        products += work_ns * lengths[i];
    }
    double covariance = count * products - work * length;
    double work_variance = count * work_squares - work * work;
    double length_variance = count * length_squares - length * length;
    if (count >= FEWEST_FITTED_WAITS && work_variance > 0 && length_variance > 0) {
        rhythm->slope = covariance / work_variance;
        rhythm->correlation = covariance / sqrt(work_variance * length_variance);
    }
}

static Rhythm measure_rhythm(const Place *place, guint most_frames)
{
    g_autoptr(GArray) intervals = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GArray) lengths = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 1; i < place->waits->len; i++) {
        const Wait *before = place->waits->pdata[i - 1], *wait = place->waits->pdata[i];
        if (frames_between(place, before, wait) > most_frames)
            continue;
        g_array_append_vals(intervals, &(double){wait->end_ns - before->end_ns}, 1);
        g_array_append_vals(lengths, &(double){wait->end_ns - wait->start_ns}, 1);
    }
    Rhythm rhythm = {.count = intervals->len};
    if (rhythm.count + 1 < FEWEST_WAITS)
        return rhythm;
    g_autoptr(GArray) sorted = g_array_copy(intervals);
    rhythm.period_ns = MAX(find_period(sorted), 1);
    rhythm.deadline_share =
        weigh_deadline((double *)intervals->data, (double *)lengths->data, rhythm.count);
    fit_lengths(&rhythm, (double *)intervals->data, (double *)lengths->data);
    FOR_EACH (const double, interval, intervals) {
        double periods = *interval / rhythm.period_ns;
        rhythm.steady_share += (fabs(periods - round(periods)) < 0.04) / (double)rhythm.count;
        rhythm.halfway_share += (fabs(periods - round(periods)) > 0.48) / (double)rhythm.count;
        rhythm.late_count +=
            *interval - g_array_index(lengths, double, interval_index) > rhythm.period_ns;
    }
    rhythm.length_ns = quantile(lengths, 0.5);
    rhythm.longest_ns = quantile(lengths, 0.95);
    return rhythm;
}

static bool is_near(double value, double other, double share)
{
    return fabs(value - other) <= share * other;
}

/* The readings in which the waits keep a deadline. */
static Readings judge(const Rhythm *rhythm, const Wait *first)
{
    bool is_steady = rhythm->steady_share > 0.7;
    bool is_long = rhythm->length_ns > rhythm->period_ns / 10;
    if (rhythm->deadline_share > 0.7 && rhythm->steady_share > 0.4)
        return IN_ALL;
    /* A limiter that rounds its sleep is not steady, but still sleeps less after more work. */
    if (first->waker_kind == WAKER_TIMER && rhythm->slope < -0.5 && rhythm->correlation < -0.6)
        return IN_ALL;
    /* A timer that is read, as a timerfd is, does not start anew with each wait. */
    if (is_steady && first->waker_kind == WAKER_TIMER && first->reason == REASON_READ)
        return IN_ALL;
    /* A limiter that counts in milliseconds sleeps for the same time after nearly the same work. */
    if (is_long && rhythm->steady_share > 0.4 && rhythm->length_ns > 2 * MILLISECOND_NS &&
        (is_near(rhythm->period_ns, REFRESH_NS, 0.05) ||
         is_near(rhythm->period_ns, 2 * REFRESH_NS, 0.03)))
        return rhythm->deadline_share > 0.1 ? IN_LIKELY | IN_TIGHT : IN_TIGHT;
    if (!is_steady || !is_long || rhythm->deadline_share < 0.3)
        return 0;
    return rhythm->deadline_share >= 0.5 ? IN_LIKELY | IN_TIGHT : IN_TIGHT;
}

/* A title that never waits for half of its period may be missing every other tick. */
static Clock clock_of(const Place *place, const Rhythm *rhythm)
{
    int64_t period_ns = (int64_t)rhythm->period_ns;
    Clock clock = {place->actor, {period_ns, period_ns, period_ns}, rhythm->late_count > 1};
    double refreshes = round(rhythm->period_ns / REFRESH_NS);
    bool is_of_refreshes = is_near(rhythm->period_ns, refreshes * REFRESH_NS, 0.01);
    bool may_miss = rhythm->longest_ns < rhythm->period_ns / 2 && rhythm->steady_share > 0.7;
    if (is_of_refreshes && refreshes >= 2 && refreshes <= 4 && rhythm->longest_ns < REFRESH_NS) {
        clock.period_ns[READING_LIKELY] = clock.period_ns[READING_LOOSE] =
            period_ns / (int)refreshes;
        clock.skips_ticks = true;
    } else if (may_miss && rhythm->halfway_share > (1 - rhythm->steady_share) / 2 &&
               rhythm->halfway_share * rhythm->count > FEWEST_OVERRUNS - 0.5) {
        clock.period_ns[READING_LIKELY] = clock.period_ns[READING_LOOSE] = period_ns / 2;
        clock.skips_ticks = true;
    } else if (may_miss && !is_of_refreshes && period_ns / 2 > SHORTEST_REFRESH_NS) {
        clock.period_ns[READING_LOOSE] = period_ns / 2;
    }
    return clock;
}

/* Where the waits that pace the frames lie. */
typedef struct Pacing {
    bool *has_wait;    /* at each frame's start, and then at the last one's end */
    bool ends_frames;  /* they lie inside the frames, at their end */
    bool opens_frames; /* or at their start; else between them */
} Pacing;

static void pacing_clear(Pacing *pacing)
{
    g_free(pacing->has_wait);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pacing, pacing_clear)

static Pacing pacing_new(const Place *place)
{
    const Workload *workload = place->workload;
    bool *has_wait = g_new0(bool, workload->frames->len + 1);
    guint ending_count = 0, opening_count = 0;
    FOR_EACH_POINTER (const Wait, wait, place->waits) {
        /* It belongs to the nearer start of a frame. */
        guint next = workload_frames_until(workload, wait->start_ns);
        bool is_opening =
            next > 0 &&
            (next == workload->frames->len ? workload_frame(workload, next - 1)->end.time_ns
                                           : workload_frame(workload, next)->start.time_ns) -
                    wait->end_ns >
                wait->start_ns - workload_frame(workload, next - 1)->start.time_ns;
        has_wait[next - is_opening] = true;
        if (workload_frame_at(workload, wait->start_ns))
            ++*(is_opening ? &opening_count : &ending_count);
    }
    return (Pacing){has_wait, 2 * ending_count > place->waits->len,
                    2 * opening_count > place->waits->len};
}

/* Whether the sleep is left out after the frames that ran past the period, and only after those. */
static bool yields_to_overruns(const Workload *workload, const Pacing *pacing, double period_ns)
{
    guint count = 0, overrun_count = 0;
    for (guint i = 1; i < workload->frames->len; i++) {
        int64_t turn_ns = workload_frame(workload, i)->start.time_ns -
                          workload_frame(workload, i - 1)->start.time_ns;
        count += !pacing->has_wait[i];
        overrun_count += !pacing->has_wait[i] && (double)turn_ns > 0.9 * period_ns;
    }
    return overrun_count >= FEWEST_OVERRUNS && 10 * overrun_count >= 9 * count;
}

/* A frame that ran past its deadline did not wait, but a faster one would. Adds a wait of no length
 * for each such frame to `added`. */
static void add_passed_deadlines(const Place *place, const Pacing *pacing, GArray *added)
{
    const Workload *workload = place->workload;
    const Actor *actor = workload_actor(workload, place->actor);
    FOR_EACH (const Frame, frame, workload->frames) {
        Moment moment = pacing->ends_frames ? frame->end : frame->start;
        int64_t time_ns = moment.time_ns + pacing->opens_frames;
        if (pacing->has_wait[frame_index + pacing->ends_frames] || moment.actor != place->actor ||
            actor_waits_in(actor, time_ns, time_ns))
            continue;
        Wait passed = *(const Wait *)place->waits->pdata[0];
        passed.start_ns = passed.end_ns = time_ns;
        passed.waker = NO_ACTOR;
        for (Reading reading = 0; reading < READING_COUNT; reading++)
            passed.rules[reading] =
                passed.rules[reading] == WAIT_UNTIL_TICK ? WAIT_UNTIL_TICK : WAIT_KEEPS_LENGTH;
        g_array_append_val(added, passed);
    }
}

static void judge_place(const Place *place, GArray *added)
{
    Workload *workload = place->workload;
    Rhythm rhythm = measure_rhythm(place, 1);
    bool paces_frames = workload->has_frames && place->actor == workload->subject &&
                        rhythm.period_ns > 0 && rhythm.count >= place->waits->len / 10 &&
                        place->waits->len <= workload->frames->len + workload->frames->len / 10 + 2;
    if (!paces_frames)
        rhythm = measure_rhythm(place, G_MAXUINT);
    const Wait *first = place->waits->pdata[0];
    Readings readings = rhythm.period_ns > 0 ? judge(&rhythm, first) : 0;
    g_auto(Pacing) pacing = paces_frames ? pacing_new(place) : (Pacing){0};
    if (paces_frames && first->waker_kind == WAKER_TIMER &&
        yields_to_overruns(workload, &pacing, rhythm.period_ns))
        readings = IN_ALL;
    if (!readings)
        return;
    FOR_EACH_POINTER (Wait, wait, place->waits) {
        wait->clock = (int)workload->clocks->len;
        /* A frame limiter may poll its clock while another thread works. */
        Readings kept = !wait->may_be_timed ? IN_ALL
                        : paces_frames      ? IN_LIKELY | IN_TIGHT
                                            : IN_TIGHT;
        wait_set_rule(wait, WAIT_UNTIL_TICK, readings & kept);
    }
    Clock clock = clock_of(place, &rhythm);
    g_array_append_val(workload->clocks, clock);
    if (paces_frames)
        add_passed_deadlines(place, &pacing, added);
}

static void judge_places(Workload *workload, int index)
{
    Actor *actor = workload_actor(workload, index);
    g_autoptr(GHashTable) places = id_map_new((GDestroyNotify)g_ptr_array_unref);
    FOR_EACH (Wait, wait, actor->waits) {
        if (!may_be_paced(workload, wait))
            continue;
        void *key = id_key(wait->path, wait->reason << 8 | wait->waker_kind);
        if (!g_hash_table_contains(places, key))
            g_hash_table_insert(places, key, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(places, key), wait);
    }
    g_autoptr(GArray) added = g_array_new(FALSE, FALSE, sizeof(Wait));
    FOR_EACH_VALUE (GPtrArray, waits, places)
        judge_place(&(Place){workload, index, waits}, added);
    actor_insert_waits(actor, added);
}

void workload_find_clocks(Workload *workload)
{
    FOR_EACH (Actor, actor, workload->actors)
        find_periodic(actor);
    for (guint i = 0; i < workload->actors->len; i++)
        judge_places(workload, (int)i);
}

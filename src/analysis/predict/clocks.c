/* A capture does not say what a sleep was asked for. Where a thread that comes later sleeps so much
 * less, the waits at that place keep a deadline; elsewhere they keep their length. */
#include <math.h>

#include "analysis/predict/workload_parts.h"
#include "analysis/query/id_map.h"
#include "analysis/query/statistic.h"
#include "base/duration.h"
#include "base/each.h"

/* A thread that runs no longer than this between two sleeps only looks whether it may go on. */
#define POLL_RUN_NS (60 * MICROSECOND_NS)
#define FEWEST_WAITS 4
#define VOTE_LIMIT_NS (500 * MICROSECOND_NS)
#define REFRESH_NS (SECOND_NS / 60)

static int compare_times(const void *first, const void *second)
{
    return COMPARE(*(const int64_t *)first, *(const int64_t *)second);
}

/* For each actor, the sorted times at which it did something that others see. */
static GPtrArray *find_deeds(const Workload *workload)
{
    GPtrArray *deeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < workload->actors->len; i++)
        g_ptr_array_add(deeds, g_array_new(FALSE, FALSE, sizeof(int64_t)));
    FOR_EACH (const Actor, actor, workload->actors) {
        FOR_EACH (const Wait, wait, actor->waits) {
            if (wait->waker != NO_ACTOR)
                g_array_append_val(deeds->pdata[wait->waker], wait->end_ns);
        }
    }
    FOR_EACH (const Frame, frame, workload->frames)
        g_array_append_val(deeds->pdata[frame->end.actor], frame->end.time_ns);
    FOR_EACH (const Edge, edge, workload->edges)
        g_array_append_val(deeds->pdata[edge->from.actor], edge->from.time_ns);
    FOR_EACH_POINTER (GArray, times, deeds)
        g_array_sort(times, compare_times);
    return deeds;
}

static int64_t run_between(const Actor *actor, int64_t from_ns, int64_t to_ns)
{
    const Run *runs = (const Run *)actor->runs->data;
    int64_t total_ns = 0;
    for (size_t i = PARTITION_POINT(at, actor->runs->len, runs[at].end_ns <= from_ns);
         i < actor->runs->len && runs[i].start_ns < to_ns; i++)
        total_ns += MIN(runs[i].end_ns, to_ns) - MAX(runs[i].start_ns, from_ns);
    return total_ns;
}

static bool only_polls(const Actor *actor, const GArray *deeds, const Wait *wait, const Wait *next)
{
    const int64_t *times = (const int64_t *)deeds->data;
    if (wait->waker_kind != WAKER_TIMER || wait->path != next->path || wait->reason != next->reason)
        return false;
    size_t deed = PARTITION_POINT(i, deeds->len, times[i] < wait->end_ns);
    return (deed == deeds->len || times[deed] > next->start_ns) &&
           run_between(actor, wait->end_ns, next->start_ns) < POLL_RUN_NS;
}

/* Sleeps that follow each other at one place are one wait, which ends as the last of them does. */
static void merge_polls(Actor *actor, const GArray *deeds)
{
    guint count = 0;
    FOR_EACH (Wait, wait, actor->waits) {
        if (count && only_polls(actor, deeds, actor_wait(actor, count - 1), wait))
            wait->start_ns = actor_wait(actor, --count)->start_ns;
        *actor_wait(actor, count++) = *wait;
    }
    g_array_set_size(actor->waits, count);
}

static void find_periodic(Actor *actor)
{
    int64_t timed_ns = 0, woken_ns = 0;
    FOR_EACH (const Wait, wait, actor->waits) {
        bool is_last = wait_index + 1 == actor->waits->len && wait_index > 0;
        if (wait_is_for_thread(wait) && !is_last)
            woken_ns += wait->end_ns - wait->start_ns;
        else if (wait->waker == NO_ACTOR && wait->reason != REASON_DISK)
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
    return !waker || (waker->is_periodic && wait->waker != workload->subject &&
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

static double quantile(GArray *values, double share)
{
    g_array_sort(values, statistic_order);
    return g_array_index(values, double, (guint)(share * (values->len - 1)));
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
    FOR_EACH (const double, interval, intervals) {
        double periods = *interval / rhythm.period_ns;
        rhythm.steady_share += (fabs(periods - round(periods)) < 0.04) / (double)rhythm.count;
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

static Clock clock_of(const Place *place, const Rhythm *rhythm)
{
    int64_t period_ns = (int64_t)rhythm->period_ns;
    Clock clock = {place->actor, {period_ns, period_ns, period_ns}, rhythm->late_count > 1};
    /* A title that never waits for a whole refresh may be missing every other one. */
    double refreshes = round(rhythm->period_ns / REFRESH_NS);
    if (refreshes >= 2 && refreshes <= 4 &&
        is_near(rhythm->period_ns, refreshes * REFRESH_NS, 0.01) &&
        rhythm->longest_ns < REFRESH_NS) {
        clock.period_ns[READING_LIKELY] = clock.period_ns[READING_LOOSE] =
            period_ns / (int)refreshes;
        clock.skips_ticks = true;
    }
    return clock;
}

/* A frame that ran past its deadline did not wait, but a faster one would. Adds a wait of no length
 * for each such frame to `added`. */
static void add_passed_deadlines(const Place *place, GArray *added)
{
    const Workload *workload = place->workload;
    const Actor *actor = workload_actor(workload, place->actor);
    g_autofree bool *has_wait = g_new0(bool, workload->frames->len + 1);
    FOR_EACH_POINTER (const Wait, wait, place->waits) {
        /* It belongs to the nearer start of a frame. */
        guint next = workload_frames_until(workload, wait->start_ns);
        if (next > 0 &&
            (next == workload->frames->len ? workload_frame(workload, next - 1)->end.time_ns
                                           : workload_frame(workload, next)->start.time_ns) -
                    wait->end_ns >
                wait->start_ns - workload_frame(workload, next - 1)->start.time_ns)
            next--;
        has_wait[next] = true;
    }
    FOR_EACH (const Frame, frame, workload->frames) {
        int64_t time_ns = frame->start.time_ns;
        if (has_wait[frame_index] || frame->start.actor != place->actor ||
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
    Readings readings = rhythm.period_ns > 0 ? judge(&rhythm, place->waits->pdata[0]) : 0;
    if (!readings)
        return;
    FOR_EACH_POINTER (Wait, wait, place->waits) {
        wait->clock = (int)workload->clocks->len;
        wait_set_rule(wait, WAIT_UNTIL_TICK, readings);
    }
    Clock clock = clock_of(place, &rhythm);
    g_array_append_val(workload->clocks, clock);
    if (paces_frames)
        add_passed_deadlines(place, added);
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
    g_autoptr(GPtrArray) deeds = find_deeds(workload);
    FOR_EACH (Actor, actor, workload->actors) {
        merge_polls(actor, deeds->pdata[actor_index]);
        find_periodic(actor);
    }
    for (guint i = 0; i < workload->actors->len; i++)
        judge_places(workload, (int)i);
}

#include "analysis/predict/replay.h"

#include "analysis/predict/agenda.h"
#include "analysis/predict/cores.h"
#include "base/duration.h"
#include "base/each.h"

#define NOT_YET (-1.0)
#define ROUNDING_NS 1000

typedef enum Phase {
    PHASE_STARTING,
    PHASE_WOKEN,   /* the step is work, and its latency is over */
    PHASE_NEEDING, /* the step's own time is over */
    PHASE_ENDING
} Phase;

typedef struct Progress {
    guint step;
    guint need; /* those before this one are met */
    Phase phase;
    int next_blocked; /* on the same step, plus one */
    bool is_blocked;
    bool has_slept;   /* in its last step */
    double due_holds; /* chance waits for locks that are due, less those that were kept */
} Progress;

/* A wait at a clock ended at these times. */
typedef struct Tick {
    double was_ns;
    double now_ns;
} Tick;

typedef struct Ticks {
    Tick last;
    Tick last_blocked; /* of the waits that had a length in the capture */
    int count;         /* since then; 0 before the first */
} Ticks;

typedef struct Replay {
    const Graph *graph;
    const ReplayPlan *plan;
    double *ends_ns;
    double now_ns;
    Progress *progress; /* by actor */
    int *first_blocked; /* by step: an actor, plus one */
    Ticks *ticks;       /* by clock */
    Agenda agenda;
    Runner *runners;
    int runner_count;
} Replay;

/* The first tick after the thread's arrival. Ticks are counted from the clock's last wait, so a
 * frame that no longer misses one brings all later frames forward. */
static double tick_ns(const Replay *replay, const Wait *wait)
{
    const Clock *clock = &g_array_index(replay->graph->workload->clocks, Clock, wait->clock);
    Ticks *ticks = &replay->ticks[wait->clock];
    double period_ns = (double)clock->period_ns[replay->plan->reading];
    double length_ns = (double)(wait->end_ns - wait->start_ns);
    Tick tick = {(double)wait->end_ns, replay->now_ns + length_ns};
    if (ticks->count) {
        double interval_ns = tick.was_ns - ticks->last.was_ns;
        tick.now_ns =
            ticks->last.now_ns + (length_ns > 0 ? interval_ns : MIN(interval_ns, period_ns));
        double spare = floor((tick.now_ns - replay->now_ns + ROUNDING_NS) / period_ns) -
                       floor((length_ns + 2 * ROUNDING_NS) / period_ns);
        double missed = floor(interval_ns / period_ns - 0.5);
        if (length_ns > 0 && tick.now_ns < replay->now_ns - ROUNDING_NS && clock->skips_ticks)
            tick.now_ns += ceil((replay->now_ns - tick.now_ns) / period_ns) * period_ns;
        else if (length_ns > 0)
            tick.now_ns -= MAX(MIN(spare, missed), 0) * period_ns;
        double since_ns = MIN(ticks->count * period_ns, tick.was_ns - ticks->last_blocked.was_ns);
        tick.now_ns = MAX(tick.now_ns, ticks->last_blocked.now_ns + since_ns);
        tick.now_ns = MAX(tick.now_ns, replay->now_ns);
    }
    ticks->last = tick;
    ticks->last_blocked = length_ns > 0 || !ticks->count ? tick : ticks->last_blocked;
    ticks->count = length_ns > 0 ? 1 : ticks->count + 1;
    return tick.now_ns;
}

/* A run that takes half as long meets a lock's holder half as often. */
static double hold_ns(const Replay *replay, int actor, guint index)
{
    const Step *steps = replay->graph->steps;
    const Wait *wait = steps[index].wait;
    Progress *progress = &replay->progress[actor];
    guint first = replay->graph->first_steps[actor];
    double was_ns = (double)(wait->start_ns - steps[first].end_ns);
    progress->due_holds += was_ns > 0 ? (replay->now_ns - replay->ends_ns[first]) / was_ns : 1;
    if (progress->due_holds < 0.5)
        return 0;
    progress->due_holds = MIN(progress->due_holds - 1, 0.49);
    double length_ns = (double)(wait->end_ns - wait->start_ns);
    guint last = graph_need(replay->graph, steps[index].first_need)->step;
    for (guint i = steps[index].hold_start + 1; i <= last; i++)
        length_ns -= replay->plan->saved_ns[i];
    return MAX(length_ns, 0);
}

/* When the wait ends, unless it needs other steps. */
static double wait_end_ns(const Replay *replay, int actor, guint index)
{
    const Wait *wait = replay->graph->steps[index].wait;
    switch (replay_removes(replay->plan, wait->lock_id) ? WAIT_UNTIL_WAKE
                                                        : wait->rules[replay->plan->reading]) {
    case WAIT_KEEPS_LENGTH:
        return replay->now_ns + (double)(wait->end_ns - wait->start_ns);
    case WAIT_UNTIL_TICK:
        return tick_ns(replay, wait);
    case WAIT_FOR_HOLD:
        return replay->now_ns + hold_ns(replay, actor, index);
    default:
        return replay->now_ns;
    }
}

/* A thread that no longer sleeps keeps its core. */
static double latency_ns(const Step *step, const Progress *progress)
{
    const Wait *before = step[-1].wait;
    bool keeps_core =
        before && before->end_ns - before->start_ns > 2 * ROUNDING_NS && !progress->has_slept;
    return keeps_core ? 0 : step->latency_ns;
}

static void start_work(Replay *replay, int actor, guint index)
{
    const Step *step = &replay->graph->steps[index];
    bool has_same_cores = replay->plan->core_count == replay->graph->workload->core_count;
    Runner runner = {actor, has_same_cores ? step->weight : 1, 0,
                     MAX(step->run_ns - replay->plan->saved_ns[index], 0)};
    if (workload_actor(replay->graph->workload, actor)->is_queue)
        agenda_add(&replay->agenda, replay->now_ns + runner.work_ns, actor);
    else
        replay->runners[replay->runner_count++] = runner;
}

/* Returns false if the actor must wait for that time. */
static bool has_come(Replay *replay, int actor, double time_ns)
{
    if (time_ns > replay->now_ns)
        agenda_add(&replay->agenda, time_ns, actor);
    return time_ns <= replay->now_ns;
}

static bool meet_needs(Replay *replay, int actor)
{
    Progress *progress = &replay->progress[actor];
    for (; progress->need < replay->graph->steps[progress->step + 1].first_need; progress->need++) {
        const Need *need = graph_need(replay->graph, progress->need);
        if (!replay_keeps(replay->plan, need))
            continue;
        if (replay->ends_ns[need->step] == NOT_YET) {
            progress->is_blocked = true;
            progress->next_blocked = replay->first_blocked[need->step];
            replay->first_blocked[need->step] = actor + 1;
            return false;
        }
        if (!has_come(replay, actor, replay->ends_ns[need->step] + need->delay_ns))
            return false;
    }
    return true;
}

static void end_step(Replay *replay, Progress *progress)
{
    guint step = progress->step++;
    replay->ends_ns[step] = replay->now_ns;
    progress->has_slept =
        replay->graph->steps[step].wait && replay->now_ns > replay->ends_ns[step - 1];
    progress->phase = PHASE_STARTING;
    for (int next = replay->first_blocked[step]; next;
         next = replay->progress[next - 1].next_blocked) {
        replay->progress[next - 1].is_blocked = false;
        agenda_add(&replay->agenda, replay->now_ns, next - 1);
    }
}

/* Takes the actor on until it runs, or waits for a time or for another. */
static void go_on(Replay *replay, int actor)
{
    Progress *progress = &replay->progress[actor];
    while (progress->step < replay->graph->first_steps[actor + 1]) {
        const Step *step = &replay->graph->steps[progress->step];
        if (progress->phase == PHASE_STARTING) {
            progress->phase = step->wait ? PHASE_NEEDING : PHASE_WOKEN;
            progress->need = step->first_need;
            if (!has_come(replay, actor,
                          step->wait ? wait_end_ns(replay, actor, progress->step)
                                     : replay->now_ns + latency_ns(step, progress)))
                return;
        }
        if (progress->phase == PHASE_WOKEN) {
            progress->phase = PHASE_NEEDING;
            start_work(replay, actor, progress->step);
            return;
        }
        if (progress->phase == PHASE_NEEDING) {
            if (!meet_needs(replay, actor))
                return;
            progress->phase = PHASE_ENDING;
            if (step->wait && !replay_removes(replay->plan, step->wait->lock_id) &&
                !has_come(replay, actor, replay->now_ns + step->latency_ns))
                return;
        }
        end_step(replay, progress);
    }
}

/* Moments that a capture puts at one instant may need each other. Drops the earliest such need, and
 * returns false if no actor is blocked. */
static bool break_circle(Replay *replay)
{
    Progress *first = NULL;
    const Step *steps = replay->graph->steps;
    for (guint i = 0; i < replay->graph->workload->actors->len; i++) {
        Progress *progress = &replay->progress[i];
        if (progress->is_blocked &&
            (!first || steps[progress->step].end_ns < steps[first->step].end_ns))
            first = progress;
    }
    if (!first)
        return false;
    int actor = (int)(first - replay->progress);
    int *link = &replay->first_blocked[graph_need(replay->graph, first->need++)->step];
    while (*link != actor + 1)
        link = &replay->progress[*link - 1].next_blocked;
    *link = first->next_blocked;
    first->is_blocked = false;
    agenda_add(&replay->agenda, replay->now_ns, actor);
    return true;
}

/* Lets time pass until a step's work is done or an appointment is due. Returns whose. */
static int pass_time(Replay *replay)
{
    Runner *runners = replay->runners;
    double until_ns = agenda_next_ns(&replay->agenda);
    if (until_ns <= replay->now_ns)
        return agenda_take(&replay->agenda);
    cores_share(runners, replay->runner_count,
                cores_available(replay->runner_count, replay->plan->core_count,
                                replay->plan->other_threads));
    double passed_ns = until_ns - replay->now_ns;
    Runner *done = NULL;
    for (Runner *runner = runners; runner < runners + replay->runner_count; runner++) {
        if (runner->work_ns < passed_ns * runner->rate) {
            passed_ns = MAX(runner->work_ns / runner->rate, 0);
            done = runner;
        }
    }
    /* Whole nanoseconds, as in the capture, keep errors of rounding from growing. */
    passed_ns = done ? MIN(nearbyint(passed_ns), until_ns - replay->now_ns) : passed_ns;
    for (int i = 0; i < replay->runner_count; i++)
        runners[i].work_ns -= passed_ns * runners[i].rate;
    replay->now_ns = done ? replay->now_ns + passed_ns : until_ns;
    if (!done)
        return agenda_take(&replay->agenda);
    int actor = done->actor;
    *done = runners[--replay->runner_count];
    return actor;
}

void replay(const Graph *graph, const ReplayPlan *plan, double *ends_ns)
{
    const Workload *workload = graph->workload;
    guint actor_count = workload->actors->len;
    g_autofree Progress *progress = g_new0(Progress, actor_count);
    g_autofree int *first_blocked = g_new0(int, graph->step_count);
    g_autofree Ticks *ticks = g_new0(Ticks, workload->clocks->len);
    g_autofree Appointment *items = g_new(Appointment, actor_count);
    g_autofree Runner *runners = g_new(Runner, actor_count);
    Replay state = {graph,         plan,  ends_ns,    0,       progress,
                    first_blocked, ticks, {items, 0}, runners, 0};
    for (guint i = 0; i < graph->step_count; i++)
        ends_ns[i] = NOT_YET;
    FOR_EACH (const Actor, actor, workload->actors) {
        guint first = graph->first_steps[actor_index];
        progress[actor_index] = (Progress){first, graph->steps[first].first_need, PHASE_NEEDING};
        agenda_add(&state.agenda, actor->is_led ? 0 : (double)actor->start_ns, (int)actor_index);
    }
    while (!filter_cancelled(workload->filter) &&
           (state.agenda.count || state.runner_count || break_circle(&state)))
        go_on(&state, pass_time(&state));
}

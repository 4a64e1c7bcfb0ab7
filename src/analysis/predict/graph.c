#include "analysis/predict/graph.h"

#include "analysis/predict/pools.h"
#include "analysis/predict/quantile.h"
#include "base/duration.h"
#include "base/each.h"

#define LEAST_WEIGHT 0.01F
/* A woken thread that starts later than this has waited for a busy core, and not for an idle one.
 */
#define LONGEST_LATENCY_NS (300 * MICROSECOND_NS)

/* The steps between cuts with the same labels are likely to do the same work. */
typedef struct Cut {
    int64_t time_ns;
    uint32_t label;
} Cut;

enum {
    CUT_AT_EDGE = 1U << 30,
    CUT_AT_JOIN,
    CUT_AT_FRAME_START,
    CUT_AT_FRAME_END
};

typedef struct Cutter {
    Graph *graph;
    const Actor *actor;
    GArray *steps;
    GArray *labels;       /* of uint32_t, for each of the actor's steps */
    GArray *slice_places; /* of guint, by scope: one more than the index of its last slice */
    guint run;
    guint change;
} Cutter;

static int compare_cuts(const void *first, const void *second)
{
    const Cut *a = first, *b = second;
    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->label, b->label);
}

static void add_cut(GPtrArray *cuts, Moment moment, uint32_t label)
{
    g_array_append_vals(cuts->pdata[moment.actor], &(Cut){moment.time_ns, label}, 1);
}

static GPtrArray *cuts_new(const Workload *workload)
{
    GPtrArray *cuts = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < workload->actors->len; i++)
        g_ptr_array_add(cuts, g_array_new(FALSE, FALSE, sizeof(Cut)));
    FOR_EACH (const Actor, actor, workload->actors) {
        FOR_EACH (const Wait, wait, actor->waits) {
            if (wait->waker != NO_ACTOR)
                add_cut(cuts, (Moment){wait->waker, wait->end_ns}, wait->waker_path);
            if (wait->waker != NO_ACTOR && wait->rules[READING_LOOSE] == WAIT_FOR_HOLD)
                add_cut(cuts, (Moment){wait->waker, wait->start_ns}, CUT_AT_EDGE);
        }
    }
    FOR_EACH (const Edge, edge, workload->edges) {
        add_cut(cuts, edge->from, CUT_AT_EDGE);
        add_cut(cuts, edge->to, CUT_AT_JOIN);
    }
    FOR_EACH (const Frame, frame, workload->frames) {
        add_cut(cuts, frame->start, CUT_AT_FRAME_START);
        add_cut(cuts, frame->end, CUT_AT_FRAME_END);
    }
    FOR_EACH (const Member, member, workload->members)
        add_cut(cuts, (Moment){member->actor, member->end_ns}, CUT_AT_EDGE);
    FOR_EACH_POINTER (GArray, list, cuts)
        g_array_sort(list, compare_cuts);
    return cuts;
}

/* For the step that is about to be added. */
static void add_slices(Cutter *cutter, int64_t from_ns, int64_t to_ns)
{
    const GArray *list = cutter->actor->scope_changes;
    const ScopeChange *changes = (const ScopeChange *)list->data;
    GArray *slices = cutter->graph->slices;
    while (from_ns < to_ns) {
        while (cutter->change + 1 < list->len && changes[cutter->change + 1].time_ns <= from_ns)
            cutter->change++;
        int scope = changes[cutter->change].scope;
        int64_t until_ns = cutter->change + 1 < list->len
                               ? MIN(changes[cutter->change + 1].time_ns, to_ns)
                               : to_ns;
        guint *place = &g_array_index(cutter->slice_places, guint, scope);
        if (scope &&
            (!*place || g_array_index(slices, Slice, *place - 1).step != cutter->steps->len))
            *place = g_array_append_vals(slices, &(Slice){cutter->steps->len, scope, 0}, 1)->len;
        if (scope)
            g_array_index(slices, Slice, *place - 1).run_ns += (float)(until_ns - from_ns);
        from_ns = until_ns;
    }
}

static int64_t last_end_ns(const Cutter *cutter)
{
    return g_array_index(cutter->steps, Step, cutter->steps->len - 1).end_ns;
}

static void add_step(Cutter *cutter, Step step, uint32_t label)
{
    g_array_append_val(cutter->steps, step);
    g_array_append_val(cutter->labels, label);
}

static void add_work(Cutter *cutter, Cut end)
{
    int64_t start_ns = last_end_ns(cutter), run_ns = 0;
    if (end.time_ns <= start_ns)
        return;
    const Run *runs = (const Run *)cutter->actor->runs->data;
    guint count = cutter->actor->runs->len;
    while (cutter->run < count && runs[cutter->run].end_ns <= start_ns)
        cutter->run++;
    int64_t first_run_ns = cutter->run < count
                               ? CLAMP(runs[cutter->run].start_ns, start_ns, end.time_ns)
                               : end.time_ns;
    for (guint i = cutter->run; i < count && runs[i].start_ns < end.time_ns; i++) {
        int64_t from_ns = MAX(runs[i].start_ns, start_ns), to_ns = MIN(runs[i].end_ns, end.time_ns);
        run_ns += to_ns - from_ns;
        add_slices(cutter, from_ns, to_ns);
    }
    float weight = (float)run_ns / (float)(end.time_ns - start_ns);
    add_step(cutter,
             (Step){end.time_ns, .run_ns = (float)run_ns, .weight = MAX(weight, LEAST_WEIGHT),
                    .latency_ns = (double)(first_run_ns - start_ns)},
             end.label);
}

static void cut_actor(Cutter *cutter, const GArray *cut_list)
{
    const Actor *actor = cutter->actor;
    const Cut *cuts = (const Cut *)cut_list->data;
    guint next = 0;
    add_step(cutter, (Step){.end_ns = actor->start_ns}, 0);
    FOR_EACH (const Wait, wait, actor->waits) {
        for (; next < cut_list->len && cuts[next].time_ns < wait->start_ns; next++)
            add_work(cutter, cuts[next]);
        add_work(cutter, (Cut){wait->start_ns, wait->path});
        add_step(cutter, (Step){.end_ns = MAX(wait->end_ns, last_end_ns(cutter)), .wait = wait},
                 hash_mix(wait->path, wait->waker_path));
    }
    for (; next < cut_list->len && cuts[next].time_ns < actor->end_ns; next++)
        add_work(cutter, cuts[next]);
    add_work(cutter, (Cut){actor->end_ns, 0});
}

/* A replay decides anew how long a thread waits for a busy core, so a wake keeps only the latency
 * that is usual for its thread. */
static void cap_latencies(Step *steps, guint count)
{
    g_autoptr(GArray) latencies = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 1; i < count; i++) {
        if (steps[i - 1].wait && steps[i].latency_ns > 0)
            g_array_append_val(latencies, steps[i].latency_ns);
    }
    double most_ns = latencies->len ? 3 * quantile(latencies, 0.25) : 0;
    for (guint i = 1; i < count; i++) {
        bool is_kept = steps[i - 1].wait && most_ns <= 3 * LONGEST_LATENCY_NS;
        steps[i].latency_ns =
            is_kept ? MIN(steps[i].latency_ns, MIN(most_ns, LONGEST_LATENCY_NS)) : 0;
    }
}

static void cut_steps(Graph *graph)
{
    const Workload *workload = graph->workload;
    g_autoptr(GPtrArray) cuts = cuts_new(workload);
    GArray *steps = g_array_new(TRUE, TRUE, sizeof(Step));
    g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) slice_places = g_array_new(FALSE, TRUE, sizeof(guint));
    g_array_set_size(slice_places, workload->scopes->len);
    FOR_EACH (const Actor, actor, workload->actors) {
        guint first = graph->first_steps[actor_index] = steps->len;
        g_array_set_size(labels, 0);
        cut_actor(&(Cutter){graph, actor, steps, labels, slice_places}, cuts->pdata[actor_index]);
        cap_latencies(&g_array_index(steps, Step, first), labels->len);
        pools_fill(graph, (int)actor_index, &g_array_index(steps, Step, first), labels);
    }
    graph->step_count = graph->first_steps[workload->actors->len] = steps->len;
    graph->steps = (Step *)g_array_free(steps, FALSE);
}

static Point point_of(const Graph *graph, Moment moment)
{
    guint first = graph->first_steps[moment.actor];
    const Step *steps = graph->steps + first;
    size_t count = PARTITION_POINT(i, graph->first_steps[moment.actor + 1] - first,
                                   steps[i].end_ns <= moment.time_ns);
    size_t last = MAX(count, 1) - 1;
    return (Point){first + last, (double)(moment.time_ns - steps[last].end_ns)};
}

typedef struct StepNeed {
    guint step;
    Need need;
} StepNeed;

static void add_need(GArray *needs, const Graph *graph, guint step, Edge edge)
{
    Point from = point_of(graph, edge.from);
    StepNeed need = {step,
                     {from.step, edge.from.actor, from.delay_ns, edge.lock_id, edge.readings}};
    g_array_append_val(needs, need);
}

static Readings readings_with(const Wait *wait, WaitRule rule)
{
    Readings readings = 0;
    for (Reading reading = 0; reading < READING_COUNT; reading++)
        readings |= (wait->rules[reading] == rule) << reading;
    return readings;
}

static void note_readings(Graph *graph, Readings readings)
{
    graph->distinct_readings |= readings & IN_LIKELY ? IN_ALL & ~readings : readings;
}

static GArray *list_needs(Graph *graph)
{
    GArray *needs = g_array_new(FALSE, FALSE, sizeof(StepNeed));
    for (guint i = 0; i < graph->step_count; i++) {
        const Wait *wait = graph->steps[i].wait;
        if (wait)
            note_readings(graph, readings_with(wait, wait->rules[READING_LIKELY]));
        if (!wait || wait->waker == NO_ACTOR)
            continue;
        Edge wake = {
            {wait->waker, wait->end_ns}, {0}, readings_with(wait, WAIT_UNTIL_WAKE), wait->lock_id};
        add_need(needs, graph, i, wake);
        graph->steps[i].hold_start =
            (int)point_of(graph, (Moment){wait->waker, wait->start_ns}).step;
    }
    FOR_EACH (const Edge, edge, graph->workload->edges) {
        Point to = point_of(graph, edge->to);
        note_readings(graph, edge->readings);
        /* A moment inside a wait stands for that wait's end. */
        add_need(needs, graph, to.step + (to.delay_ns > 0), *edge);
    }
    FOR_EACH (const Clock, clock, graph->workload->clocks) {
        for (Reading reading = 0; reading < READING_COUNT; reading++)
            graph->distinct_readings |=
                (clock->period_ns[reading] != clock->period_ns[READING_LIKELY]) << reading;
    }
    return needs;
}

/* Sorts the needs by their step, and keeps a wake first. */
static void link_steps(Graph *graph)
{
    g_autoptr(GArray) needs = list_needs(graph);
    Step *steps = graph->steps;
    FOR_EACH (const StepNeed, need, needs)
        steps[need->step].first_need++;
    for (guint i = 1; i <= graph->step_count; i++)
        steps[i].first_need += steps[i - 1].first_need;
    g_array_set_size(graph->needs, needs->len);
    for (guint i = needs->len; i-- > 0;) {
        const StepNeed *need = &g_array_index(needs, StepNeed, i);
        g_array_index(graph->needs, Need, --steps[need->step].first_need) = need->need;
    }
    for (guint i = 1; i < graph->step_count; i++) {
        if (!steps[i].wait || steps[i].wait->rules[READING_LIKELY] != WAIT_UNTIL_EDGES)
            continue;
        double last_ns = (double)steps[i - 1].end_ns;
        for (guint n = steps[i].first_need; n < steps[i + 1].first_need; n++) {
            const Need *need = graph_need(graph, n);
            if (need->readings & IN_LIKELY)
                last_ns = MAX(last_ns, (double)steps[need->step].end_ns + need->delay_ns);
        }
        steps[i].latency_ns = MAX((double)steps[i].end_ns - last_ns, 0);
    }
}

Graph *graph_new(const Workload *workload)
{
    Graph *graph = g_new(Graph, 1);
    *graph = (Graph){.workload = workload,
                     .first_steps = g_new(guint, workload->actors->len + 1),
                     .needs = g_array_new(FALSE, FALSE, sizeof(Need)),
                     .slices = g_array_new(FALSE, FALSE, sizeof(Slice)),
                     .pools = g_array_new(FALSE, TRUE, sizeof(Pool)),
                     .samples = g_array_new(FALSE, FALSE, sizeof(PoolSample)),
                     .frames = g_new(Point, 2 * (size_t)workload->frames->len),
                     .members = g_new(StepRange, workload->members->len),
                     .distinct_readings = IN_LIKELY | (workload->members->len ? IN_TIGHT : 0)};
    cut_steps(graph);
    link_steps(graph);
    graph->load = load_measure(graph);
    Point *point = graph->frames;
    FOR_EACH (const Frame, frame, workload->frames) {
        *point++ = point_of(graph, frame->start);
        *point++ = point_of(graph, frame->end);
    }
    FOR_EACH (const Member, member, workload->members)
        graph->members[member_index] =
            (StepRange){point_of(graph, (Moment){member->actor, member->start_ns}).step + 1,
                        point_of(graph, (Moment){member->actor, member->end_ns}).step + 1};
    return graph;
}

void graph_free(Graph *graph)
{
    if (!graph)
        return;
    g_free(graph->steps);
    g_free(graph->first_steps);
    g_array_unref(graph->needs);
    g_array_unref(graph->slices);
    g_array_unref(graph->pools);
    g_array_unref(graph->samples);
    g_free(graph->frames);
    g_free(graph->members);
    g_free(graph);
}

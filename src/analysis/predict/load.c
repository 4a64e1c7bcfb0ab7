#include "analysis/predict/load.h"

#include "analysis/predict/agenda.h"
#include "analysis/predict/cores.h"
#include "analysis/predict/graph.h"
#include "base/each.h"

#define BISECTION_COUNT 24
#define MOST_THREADS_PER_CORE 16.0

/* For each number of the title's threads, the time in which so many wanted a core. */
static double *demands_new(const Graph *graph)
{
    const Workload *workload = graph->workload;
    guint actor_count = workload->actors->len;
    double *demands_ns = g_new0(double, actor_count + 1);
    g_autofree Appointment *items = g_new(Appointment, actor_count);
    g_autofree guint *current = g_memdup2(graph->first_steps, actor_count * sizeof(guint));
    g_autofree bool *wants_core = g_new0(bool, actor_count);
    Agenda agenda = {items, 0};
    FOR_EACH (const Actor, actor, workload->actors) {
        if (!actor->is_queue)
            agenda_add(&agenda, (double)actor->start_ns, (int)actor_index);
    }
    int demand = 0;
    for (double now_ns = 0; agenda.count && !filter_cancelled(workload->filter);) {
        demands_ns[demand] += agenda_next_ns(&agenda) - now_ns;
        now_ns = agenda_next_ns(&agenda);
        int actor = agenda_take(&agenda);
        const Step *step = &graph->steps[current[actor]];
        bool starts = !wants_core[actor] && step->run_ns > 0;
        demand += starts - wants_core[actor];
        wants_core[actor] = starts;
        if (starts)
            agenda_add(&agenda, (double)step->end_ns, actor);
        else if (++current[actor] < graph->first_steps[actor + 1])
            agenda_add(&agenda,
                       step[1].run_ns > 0 ? now_ns + step[1].latency_ns : (double)step[1].end_ns,
                       actor);
    }
    return demands_ns;
}

/* The time on the cores that the title would have got. */
static double expected_ns(const Workload *workload, const double *demands_ns, double other_threads)
{
    double total_ns = 0;
    for (int count = 1; count <= (int)workload->actors->len; count++)
        total_ns += demands_ns[count] * cores_available(count, workload->core_count, other_threads);
    return total_ns;
}

Load load_measure(const Graph *graph)
{
    const Workload *workload = graph->workload;
    g_autofree double *demands_ns = demands_new(graph);
    double run_ns = 0, alone_ns = expected_ns(workload, demands_ns, 0);
    FOR_EACH (const Actor, actor, workload->actors)
        run_ns += actor->is_queue ? 0 : (double)actor->run_ns;
    if (alone_ns <= run_ns)
        return (Load){0};
    double low = 0, high = MOST_THREADS_PER_CORE * workload->core_count;
    for (int i = 0; i < BISECTION_COUNT; i++) {
        double middle = (low + high) / 2;
        *(expected_ns(workload, demands_ns, middle) > run_ns ? &low : &high) = middle;
    }
    return (Load){low, 1 - run_ns / alone_ns};
}

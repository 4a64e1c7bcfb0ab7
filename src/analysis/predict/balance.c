#include "analysis/predict/balance.h"

#include "base/each.h"

typedef struct Share {
    const StepRange *range;
    double work_ns;
    double fixed_ns; /* of that, what cannot move */
} Share;

/* For each pool, the share of its steps' time that is left of movable work. */
static double *movable_shares_new(const Graph *graph, const Savings *savings)
{
    double *shares = g_new0(double, graph->pools->len);
    FOR_EACH (const PoolSample, sample, graph->samples) {
        if (graph->workload->job_work[sample->path] == JOB_WORK_MOVABLE)
            shares[sample->pool] += savings->scope_left[sample->scope] *
                                    savings->path_left[sample->path] /
                                    g_array_index(graph->pools, Pool, sample->pool).sample_count;
    }
    return shares;
}

/* Keeps the most fixed work first. */
static void insert_share(Share *shares, guint count, Share share)
{
    for (; count > 0 && shares[count - 1].fixed_ns < share.fixed_ns; count--)
        shares[count] = shares[count - 1];
    shares[count] = share;
}

/* A thread whose fixed work is more than an even share does only that. */
static void level(const Graph *graph, const Share *shares, guint count, float *saved_ns)
{
    double left_ns = 0;
    for (const Share *share = shares; share < shares + count; share++)
        left_ns += share->work_ns;
    for (const Share *share = shares; share < shares + count; share++) {
        double given_ns = MAX(left_ns / (double)(shares + count - share), share->fixed_ns);
        left_ns -= given_ns;
        double run_ns = 0;
        for (guint i = share->range->first; i < share->range->end; i++)
            run_ns += graph->steps[i].run_ns;
        for (guint i = share->range->first; i < share->range->end; i++) {
            double was_ns = graph->steps[i].run_ns;
            double part = share->work_ns > 1 ? (was_ns - saved_ns[i]) / share->work_ns
                          : run_ns > 0       ? was_ns / run_ns
                                             : 0;
            saved_ns[i] = (float)(was_ns - part * given_ns);
        }
    }
}

float *balance_new(const Graph *graph, const Savings *savings)
{
    float *saved_ns = g_memdup2(savings->step_ns, graph->step_count * sizeof(float));
    g_autofree double *movable = movable_shares_new(graph, savings);
    g_autofree Share *shares = g_new(Share, graph->workload->actors->len);
    guint count = 0;
    FOR_EACH (const Member, member, graph->workload->members) {
        Share share = {&graph->members[member_index]};
        for (guint i = share.range->first; i < share.range->end; i++) {
            const Step *step = &graph->steps[i];
            double work_ns = step->run_ns - saved_ns[i];
            share.work_ns += work_ns;
            share.fixed_ns += step->wait ? 0 : MAX(work_ns - step->run_ns * movable[step->pool], 0);
        }
        if (share.range->first < share.range->end)
            insert_share(shares, count++, share);
        if (member->is_last) {
            level(graph, shares, count, saved_ns);
            count = 0;
        }
    }
    return saved_ns;
}

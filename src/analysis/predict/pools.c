/* A short step has one sample or none. Taking that for all of its work would make some of the jobs
 * that run side by side much faster, and leave the longest as it was. */
#include "analysis/predict/pools.h"

#include "analysis/query/id_map.h"
#include "analysis/timeline/track.h"
#include "base/each.h"

/* A step that runs for so many periods of the sampler has enough samples of its own. */
#define OWN_POOL_PERIODS 2
#define FEWEST_SHARED_SAMPLES 4

/* A pool, until it is known whether it has enough samples. */
typedef struct Draft {
    guint sample_count;
    guint needed_count;
    int pool; /* plus one */
} Draft;

static int add_pool(Graph *graph)
{
    return (int)g_array_set_size(graph->pools, graph->pools->len + 1)->len - 1;
}

/* Puts the index of its draft into each step's `pool`. */
static GArray *drafts_new(const Graph *graph, Step *steps, const GArray *labels)
{
    double long_ns = OWN_POOL_PERIODS * (double)sample_period_ns(graph->workload->filter->capture);
    GArray *drafts = g_array_new(FALSE, TRUE, sizeof(Draft));
    g_autoptr(GHashTable) places = id_map_new(NULL);
    for (guint i = 1; i < labels->len; i++) {
        const uint32_t *label = &g_array_index(labels, uint32_t, i);
        if (steps[i].wait)
            continue;
        if (steps[i].run_ns >= long_ns) {
            steps[i].pool =
                (int)g_array_append_vals(drafts, &(Draft){.needed_count = 1}, 1)->len - 1;
            continue;
        }
        guint magnitude = g_bit_storage((gulong)steps[i].run_ns) / 2;
        Draft *draft =
            id_map_element(places, drafts, id_key(label[-1], hash_mix(label[0], magnitude)));
        draft->needed_count = FEWEST_SHARED_SAMPLES;
        steps[i].pool = (int)(draft - (Draft *)drafts->data);
    }
    return drafts;
}

/* Puts the index of its step into each sample's `pool`. */
static void add_samples(Graph *graph, int actor, const Step *steps, guint step_count,
                        GArray *drafts)
{
    guint step = 1;
    FOR_EACH (const Sample, sample, workload_actor(graph->workload, actor)->samples) {
        while (step < step_count && steps[step].end_ns <= sample->time_ns)
            step++;
        if (step == step_count || steps[step].wait)
            continue;
        g_array_append_vals(graph->samples,
                            &(PoolSample){(int)step, actor, sample->path, sample->scope}, 1);
        g_array_index(drafts, Draft, steps[step].pool).sample_count++;
    }
}

void pools_fill(Graph *graph, int actor, Step *steps, const GArray *labels)
{
    guint first_sample = graph->samples->len, count = labels->len;
    g_autoptr(GArray) drafts = drafts_new(graph, steps, labels);
    add_samples(graph, actor, steps, count, drafts);
    int rest = add_pool(graph);
    for (guint i = count; --i > 0;) {
        Step *step = &steps[i];
        if (step->wait)
            continue;
        Draft *draft = &g_array_index(drafts, Draft, step->pool);
        if (!draft->pool && draft->sample_count >= draft->needed_count)
            draft->pool = add_pool(graph) + 1;
        /* A join is placed between two samples, so a step that ends at one may never have any. */
        bool is_like_next = !draft->sample_count && i + 1 < count && !step[1].wait;
        step->pool = draft->pool ? draft->pool - 1 : is_like_next ? step[1].pool : rest;
        g_array_index(graph->pools, Pool, step->pool).run_ns += step->run_ns;
    }
    for (guint i = first_sample; i < graph->samples->len; i++) {
        PoolSample *sample = &g_array_index(graph->samples, PoolSample, i);
        sample->pool = steps[sample->pool].pool;
        g_array_index(graph->pools, Pool, sample->pool).sample_count++;
    }
}

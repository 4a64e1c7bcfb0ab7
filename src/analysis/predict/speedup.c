#include "analysis/predict/speedup.h"

#include "analysis/predict/balance.h"
#include "base/each.h"

static void speedup_clear(void *data)
{
    g_free(((Speedup *)data)->paths);
    g_free(((Speedup *)data)->scopes);
}

GArray *speedups_new(void)
{
    GArray *speedups = g_array_new(FALSE, FALSE, sizeof(Speedup));
    g_array_set_clear_func(speedups, speedup_clear);
    return speedups;
}

Speedup *speedups_add(GArray *speedups, const Workload *workload, const char *name, double share)
{
    Speedup speedup = {name, share, g_new0(bool, call_paths_count(workload->paths)),
                       g_new0(bool, workload->scopes->len)};
    g_array_append_val(speedups, speedup);
    return &g_array_index(speedups, Speedup, speedups->len - 1);
}

void speedup_add_functions(Speedup *speedup, const Workload *workload, const GArray *function_ids)
{
    g_autoptr(GArray) hooked = id_set_new();
    FOR_EACH (const Scope, scope, workload->scopes) {
        bool is_call = scope->function_id && id_set_has(function_ids, scope->function_id);
        speedup->scopes[scope_index] |= is_call || speedup->scopes[scope->parent];
        if (is_call)
            id_set_add(hooked, scope->function_id);
    }
    for (int i = 1; i < call_paths_count(workload->paths); i++) {
        CallPath path = call_paths_get(workload->paths, i);
        for (const PathCall *call = path.calls; call < path.calls + path.length; call++)
            speedup->paths[i] |= id_set_has(function_ids, call->function_id) &&
                                 !id_set_has(hooked, call->function_id);
    }
}

void speedup_add_format(Speedup *speedup, const Workload *workload, const char *format)
{
    FOR_EACH (const Scope, scope, workload->scopes)
        speedup->scopes[scope_index] |= scope->format == format || speedup->scopes[scope->parent];
}

void speedup_add_pattern(Speedup *speedup, const Workload *workload, int pattern)
{
    FOR_EACH (const Scope, scope, workload->scopes)
        speedup->scopes[scope_index] |=
            scope->pattern == pattern + 1 || speedup->scopes[scope->parent];
}

double speedup_time_ns(const Speedup *speedup, const Graph *graph, guint *sample_count)
{
    double time_ns = 0;
    *sample_count = 0;
    FOR_EACH (const Slice, slice, graph->slices)
        time_ns += speedup->scopes[slice->scope] ? slice->run_ns : 0;
    FOR_EACH (const PoolSample, sample, graph->samples) {
        if (speedup->paths[sample->path] && !speedup->scopes[sample->scope]) {
            time_ns += graph_sample_ns(graph, sample);
            ++*sample_count;
        }
    }
    return time_ns;
}

/* Multiplies each share by what a speedup leaves. Returns whether that changed any. */
static bool scale(double *left, const bool *holds, size_t count, double share)
{
    bool holds_any = false;
    for (size_t i = 0; i < count; i++) {
        left[i] *= holds[i] ? 1 - share : 1;
        holds_any |= holds[i];
    }
    return holds_any;
}

static double *ones_new(size_t count)
{
    double *values = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = 1;
    return values;
}

static void save_by_samples(Savings *savings, const Graph *graph)
{
    g_autofree double *pool_shares = g_new0(double, graph->pools->len);
    FOR_EACH (const PoolSample, sample, graph->samples)
        pool_shares[sample->pool] += savings->scope_left[sample->scope] *
                                     (1 - savings->path_left[sample->path]) /
                                     g_array_index(graph->pools, Pool, sample->pool).sample_count;
    for (guint i = 0; i < graph->step_count; i++) {
        const Step *step = &graph->steps[i];
        savings->step_ns[i] += step->wait ? 0 : (float)(step->run_ns * pool_shares[step->pool]);
        savings->total_ns += savings->step_ns[i];
    }
}

/* The samples in the call into a library by which `anchor` takes or frees a lock. */
static void remove_lock_call(double *path_left, const CallPaths *paths, int anchor)
{
    CallPath call = call_path_without_kernel(call_paths_get(paths, anchor));
    int entry = call.length;
    while (entry > 0 && call.calls[entry - 1].rank < CODE_LIBRARY)
        entry--;
    for (int i = 1; entry > 0 && i < call_paths_count(paths); i++)
        path_left[i] *= call_path_fork(call_paths_get(paths, i), call) <= entry;
}

/* A lock that is taken away no longer costs its calls, and their work in the kernel. */
static void remove_lock_calls(double *path_left, const Workload *workload, const GArray *lock_ids)
{
    g_autoptr(GArray) anchors = id_set_new();
    FOR_EACH (const Actor, actor, workload->actors) {
        FOR_EACH (const Wait, wait, actor->waits) {
            if (wait->lock_id && id_set_has(lock_ids, wait->lock_id)) {
                id_set_add(anchors, wait->path);
                id_set_add(anchors, wait->waker_path);
            }
        }
    }
    FOR_EACH (const int64_t, anchor, anchors)
        remove_lock_call(path_left, workload->paths, (int)*anchor);
}

Savings savings_of(const Graph *graph, const Change *change)
{
    size_t path_count = call_paths_count(graph->workload->paths);
    size_t scope_count = graph->workload->scopes->len;
    Savings savings = {g_new0(float, graph->step_count), NULL, ones_new(path_count),
                       ones_new(scope_count), 0};
    bool has_scopes = false;
    for (guint i = 0; i < change->speedup_count; i++) {
        const Speedup *speedup = &change->speedups[i];
        double share = MIN(speedup->share * change->extent, 1);
        scale(savings.path_left, speedup->paths, path_count, share);
        has_scopes |= scale(savings.scope_left, speedup->scopes, scope_count, share);
    }
    for (guint i = 0; has_scopes && i < graph->slices->len; i++) {
        const Slice *slice = &g_array_index(graph->slices, Slice, i);
        savings.step_ns[slice->step] +=
            (float)(slice->run_ns * (1 - savings.scope_left[slice->scope]));
    }
    if (change->lock_ids)
        remove_lock_calls(savings.path_left, graph->workload, change->lock_ids);
    save_by_samples(&savings, graph);
    if (graph->workload->members->len > 0)
        savings.balanced_ns = balance_new(graph, &savings);
    return savings;
}

void savings_clear(Savings *savings)
{
    g_free(savings->step_ns);
    g_free(savings->balanced_ns);
    g_free(savings->path_left);
    g_free(savings->scope_left);
}

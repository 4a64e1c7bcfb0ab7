#include "analysis/predict/candidates.h"

#include "analysis/calls/function_choice.h"
#include "analysis/locks/lock.h"
#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "base/each.h"
#include "symbols/names/own_code.h"

#define FUNCTION_LIMIT 24
#define EVENT_LIMIT 14
/* Of the time of all frames. */
#define LEAST_TIME_SHARE 0.002
/* A thread that waits less often is taken to run one job, and no loop. */
#define LOOP_WAIT_COUNT 4

typedef struct Tally {
    Candidate candidate;
    guint last_visit; /* so that recursion counts once */
    bool is_root;     /* the title's first function on a thread that has a loop */
    bool is_plumbing;
    const FrameRow *frame; /* any that lies in the function */
} Tally;

static int compare_times(const void *first, const void *second)
{
    const Candidate *a = first, *b = second;
    return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(b->own_ns, a->own_ns) ?: strcmp(a->name, b->name);
}

static int compare_own_times(const void *first, const void *second)
{
    return COMPARE(((const Candidate *)second)->own_ns, ((const Candidate *)first)->own_ns);
}

static int compare_tallies(const void *first, const void *second)
{
    return COMPARE(((const Tally *)second)->candidate.time_ns,
                   ((const Tally *)first)->candidate.time_ns);
}

static void keep_longest(GArray *all, GArray *some, guint limit)
{
    g_array_sort(some, compare_times);
    g_array_append_vals(all, some->data, MIN(some->len, limit));
}

static void tally_path(GHashTable *places, GArray *tallies, CallPath path, guint visit,
                       double time_ns, bool is_in_loop)
{
    bool is_root = is_in_loop;
    for (int i = 0; i < path.length; i++) {
        const PathCall *call = &path.calls[i];
        Tally *tally = id_map_element(places, tallies, id_key(0, call->function_id));
        tally->candidate.id = call->function_id;
        tally->candidate.time_ns += tally->last_visit != visit ? time_ns : 0;
        tally->candidate.own_ns += i == path.length - 1 ? time_ns : 0;
        tally->last_visit = visit;
        tally->is_plumbing = call->rank < CODE_LIBRARY;
        tally->frame = call->frame;
        tally->is_root |= is_root;
        is_root &= call->rank < CODE_LIBRARY;
    }
}

/* Nobody can halve `main` or a thread's loop, other than by halving what those call. The same goes
 * for the C library, and for code without a name. */
static bool is_only_caller(const Tally *tally)
{
    return (tally->is_root || tally->is_plumbing) &&
           tally->candidate.own_ns < tally->candidate.time_ns / 4;
}

/* What the recorder put into the title is gone in a plain run. */
static bool is_recorders(Capture *capture, const FrameRow *frame)
{
    const char *module = label_module(capture, frame->module_id);
    return g_str_has_prefix(module, "libtickscope") ||
           g_str_equal(module, "libVkLayer_tickscope.so") || g_str_equal(module, OWN_CODE_PATH);
}

static void add_functions(GArray *all, const Predictor *predictor, double least_ns)
{
    const Workload *workload = predictor->workload;
    g_autofree double *path_ns = g_new0(double, call_paths_count(workload->paths));
    g_autofree bool *is_in_loop = g_new0(bool, call_paths_count(workload->paths));
    FOR_EACH (const PoolSample, sample, predictor->graph->samples) {
        path_ns[sample->path] += graph_sample_ns(predictor->graph, sample);
        is_in_loop[sample->path] |=
            sample->actor == workload->subject ||
            workload_actor(workload, sample->actor)->waits->len >= LOOP_WAIT_COUNT;
    }
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) tallies = g_array_new(FALSE, TRUE, sizeof(Tally));
    for (int i = 1; i < call_paths_count(workload->paths); i++) {
        if (path_ns[i] > 0)
            tally_path(places, tallies,
                       call_path_without_kernel(call_paths_get(workload->paths, i)), i, path_ns[i],
                       is_in_loop[i]);
    }
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_array_sort(tallies, compare_tallies);
    FOR_EACH (Tally, tally, tallies) {
        if (!tally->candidate.id || tally->candidate.time_ns < least_ns || is_only_caller(tally) ||
            is_recorders(workload->filter->capture, tally->frame))
            continue;
        tally->candidate.name = label_function(workload->filter, tally->candidate.id);
        if (g_hash_table_add(names, (void *)tally->candidate.name))
            g_array_append_val(functions, tally->candidate);
    }
    /* In deep stacks, callers alone would fill the list, so a part of it goes by own time. */
    g_array_sort(functions, compare_own_times);
    guint hot_count = MIN(functions->len, FUNCTION_LIMIT / 3);
    g_array_append_vals(all, functions->data, hot_count);
    keep_longest(all, g_array_remove_range(functions, 0, hot_count), FUNCTION_LIMIT - hot_count);
}

static void add_events(GArray *all, const Predictor *predictor, double least_ns)
{
    const Workload *workload = predictor->workload;
    const Scope *scopes = (const Scope *)workload->scopes->data;
    g_autofree double *scope_ns = g_new0(double, workload->scopes->len);
    FOR_EACH (const Slice, slice, predictor->graph->slices)
        scope_ns[slice->scope] += slice->run_ns;
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) tallies = g_array_new(FALSE, TRUE, sizeof(Tally));
    for (guint i = 1; i < workload->scopes->len; i++) {
        for (guint at = i; at && scope_ns[i] > 0; at = scopes[at].parent) {
            if (!scopes[at].format)
                continue;
            Tally *tally = id_map_element(places, tallies, (void *)scopes[at].format);
            tally->candidate =
                (Candidate){CANDIDATE_EVENT, scopes[at].format, 0,
                            tally->candidate.time_ns + (tally->last_visit != i ? scope_ns[i] : 0),
                            tally->candidate.own_ns + (at == i ? scope_ns[i] : 0)};
            tally->last_visit = i;
        }
    }
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(Candidate));
    FOR_EACH (const Tally, tally, tallies) {
        if (tally->candidate.time_ns >= least_ns &&
            g_strcmp0(tally->candidate.name, workload->frame_pattern) != 0)
            g_array_append_val(events, tally->candidate);
    }
    keep_longest(all, events, EVENT_LIMIT);
}

GArray *candidates_new(const Predictor *predictor)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Candidate));
    double least_ns =
        LEAST_TIME_SHARE * predictor->before_ns[FRAME_MEAN] * predictor->workload->frames->len;
    add_functions(all, predictor, least_ns);
    add_events(all, predictor, least_ns);
    g_autoptr(GHashTable) lock_names = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const LockedCode, code, predictor->locked_code) {
        Candidate lock = {CANDIDATE_LOCK, lock_name(predictor->workload->filter, code->lock_id),
                          code->lock_id};
        if ((double)code->waited_ns >= least_ns && g_hash_table_add(lock_names, (void *)lock.name))
            g_array_append_val(all, lock);
    }
    return all;
}

Speedup *candidate_add_speedup(GArray *speedups, const Predictor *predictor,
                               const Candidate *candidate, double share)
{
    const Workload *workload = predictor->workload;
    Speedup *speedup = speedups_add(speedups, workload, candidate->name, share);
    g_autoptr(GArray) ids = NULL;
    /* As for --faster, a name stands for all the functions that have it. */
    if (candidate->kind == CANDIDATE_FUNCTION &&
        function_search(workload->filter, candidate->name, 0, "", &ids, NULL))
        speedup_add_functions(speedup, workload, ids);
    if (candidate->kind == CANDIDATE_EVENT)
        speedup_add_format(speedup, workload, candidate->name);
    FOR_EACH (const LockedCode, code, predictor->locked_code) {
        bool is_meant = candidate->kind == CANDIDATE_LOCK &&
                        g_str_equal(lock_name(workload->filter, code->lock_id), candidate->name);
        for (int path = 0; is_meant && path < call_paths_count(workload->paths); path++)
            speedup->paths[path] |= code->paths[path];
    }
    return speedup;
}

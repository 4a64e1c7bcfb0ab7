#include "analysis/predict/locked_code.h"

#include "analysis/query/id_map.h"
#include "base/each.h"
#include "store/streams/rows_locks.h"

#define LOCK_LIMIT 6
/* A holder that was woken needs a moment to take the lock, so a few samples lie outside it. */
#define LEAST_BRANCH_SHARE 0.1
#define FEWEST_SAMPLES 4

typedef struct BranchCount {
    int anchor; /* the path of the unlock */
    uint32_t branch;
    guint count;
} BranchCount;

static int compare_waited(const void *first, const void *second)
{
    return COMPARE(((const LockedCode *)second)->waited_ns, ((const LockedCode *)first)->waited_ns);
}

static void locked_code_clear(void *code)
{
    g_free(((LockedCode *)code)->paths);
}

typedef struct LockWait {
    int waiter;
    const Wait *wait;
} LockWait;

static int compare_wakes(const void *first, const void *second)
{
    return COMPARE(((const LockWait *)first)->wait->end_ns,
                   ((const LockWait *)second)->wait->end_ns);
}

/* Counts the waker's samples since `from_ns`. Returns how many those are. */
static guint count_hold(const Workload *workload, const Wait *wait, int64_t from_ns,
                        GHashTable *places, GArray *counts)
{
    const Actor *holder = workload_actor(workload, wait->waker);
    guint first = actor_find_sample(holder, from_ns), end = actor_find_sample(holder, wait->end_ns);
    for (guint i = first; i < end; i++) {
        int path = g_array_index(holder->samples, Sample, i).path;
        uint32_t branch = call_paths_branch(workload->paths, path, wait->waker_path);
        BranchCount *count = id_map_element(places, counts, id_key(wait->waker_path, branch));
        *count = (BranchCount){wait->waker_path, branch, count->count + 1};
    }
    return end - first;
}

/* Code that itself takes or frees the lock is not all under it. `lock_calls` is an id set of paths.
 */
static bool calls_lock(const Workload *workload, const BranchCount *count, const GArray *lock_calls)
{
    FOR_EACH (const int64_t, path, lock_calls) {
        if (*path && call_paths_branch(workload->paths, (int)*path, count->anchor) == count->branch)
            return true;
    }
    return false;
}

static void find_paths(const Workload *workload, LockedCode *code)
{
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) counts = g_array_new(FALSE, TRUE, sizeof(BranchCount));
    g_autoptr(GArray) waits = g_array_new(FALSE, FALSE, sizeof(LockWait));
    FOR_EACH (const Actor, actor, workload->actors) {
        FOR_EACH (const Wait, wait, actor->waits) {
            if (wait->lock_id == code->lock_id && wait->waker != NO_ACTOR && wait->waker_path)
                g_array_append_vals(waits, &(LockWait){(int)actor_index, wait}, 1);
        }
    }
    g_array_sort(waits, compare_wakes);
    g_autoptr(GArray) lock_calls = id_set_new();
    guint total = 0;
    /* A lock has one holder from a thread's falling asleep until the next wake; see
     * locks/holders.c. After that, it is known only of the thread that was woken. */
    FOR_EACH (const LockWait, next, waits) {
        const Wait *wait = next->wait;
        id_set_add(lock_calls, wait->path);
        id_set_add(lock_calls, wait->waker_path);
        if (next_index == 0 || next[-1].wait->end_ns <= wait->start_ns)
            total += count_hold(workload, wait, wait->start_ns, places, counts);
        else if (next[-1].waiter == wait->waker)
            total += count_hold(workload, wait, next[-1].wait->end_ns, places, counts);
    }
    code->paths = g_new0(bool, call_paths_count(workload->paths));
    FOR_EACH (const BranchCount, count, counts) {
        if (count->count < MAX(LEAST_BRANCH_SHARE * total, FEWEST_SAMPLES) ||
            calls_lock(workload, count, lock_calls))
            continue;
        for (int path = 1; path < call_paths_count(workload->paths); path++)
            code->paths[path] |=
                call_paths_branch(workload->paths, path, count->anchor) == count->branch;
    }
}

GArray *locked_code_new(const Graph *graph)
{
    const Workload *workload = graph->workload;
    g_autoptr(GHashTable) places = id_map_new(NULL);
    GArray *locks = g_array_new(FALSE, TRUE, sizeof(LockedCode));
    FOR_EACH (const Actor, actor, workload->actors) {
        FOR_EACH (const Wait, wait, actor->waits) {
            if (!wait->lock_id)
                continue;
            LockedCode *code = id_map_element(places, locks, id_key(0, wait->lock_id));
            code->lock_id = wait->lock_id;
            code->is_shared =
                capture_lock(workload->filter->capture, wait->lock_id)->kind == LOCK_RWLOCK;
            code->waited_ns += wait->end_ns - wait->start_ns;
        }
    }
    g_array_sort(locks, compare_waited);
    g_array_set_size(locks, MIN(locks->len, LOCK_LIMIT));
    g_auto(Savings) none = savings_of(graph, &(Change){0});
    FOR_EACH (LockedCode, code, locks) {
        find_paths(workload, code);
        code->held_ns = locked_code_time_ns(code, graph, &none);
    }
    g_array_set_clear_func(locks, locked_code_clear);
    return locks;
}

double locked_code_time_ns(const LockedCode *code, const Graph *graph, const Savings *savings)
{
    double time_ns = 0;
    FOR_EACH (const PoolSample, sample, graph->samples) {
        if (code->paths[sample->path] && workload_actor(graph->workload, sample->actor)->keeps_step)
            time_ns += graph_sample_ns(graph, sample) * savings->path_left[sample->path] *
                       savings->scope_left[sample->scope];
    }
    return time_ns;
}

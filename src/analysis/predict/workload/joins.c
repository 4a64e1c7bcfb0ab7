/* A wait that did not block leaves no trace, but a faster thread would block there. This finds
 * where the thread that started a job takes the job's result. */
#include "analysis/predict/workload/jobs.h"
#include "analysis/predict/workload/parts.h"
#include "analysis/query/id_map.h"
#include "base/each.h"

#define FEWEST_JOBS 3
/* How many samples after a job's end are searched for its join, which bounds the work for each job.
 */
#define SAMPLE_REACH 2000
#define CREATED_THREADS (-2) /* stands for the worker of all jobs that are a thread's first */

/* How often the owner was sampled in one piece of its work. */
typedef struct Branch {
    guint beside_count; /* while a job ran */
    guint later_count;  /* after a job's end */
    guint joined_count; /* after it had blocked for the worker, and before any work beside a job */
} Branch;

/* The jobs that one thread starts from one place on one worker. */
typedef struct JobKind {
    guint count;
    guint in_frame_count;        /* that end in the frame that started them */
    guint slow_count;            /* that outlast the next frame */
    guint joined_count;          /* for which the owner blocked */
    guint blocked_count;         /* the owner's waits for the worker, whether or not in a job */
    guint blocked_outside_count; /* of those, between frames */
    GHashTable *places;
    GArray *branches;
} JobKind;

static void job_kind_free(void *data)
{
    JobKind *kind = data;
    g_hash_table_unref(kind->places);
    g_array_unref(kind->branches);
    g_free(kind);
}

/* By the owner and the worker, and then by the place. */
static JobKind *find_kind(GHashTable *kinds, const Job *job, int worker)
{
    GHashTable *places = g_hash_table_lookup(kinds, id_key(job->fork.actor, worker));
    return places ? g_hash_table_lookup(places, id_key(job->is_indirect, job->fork_path)) : NULL;
}

static JobKind *kind_of(GHashTable *kinds, const Job *job)
{
    int worker = job->is_birth ? CREATED_THREADS : job->end.actor;
    JobKind *kind = find_kind(kinds, job, worker);
    if (kind)
        return kind;
    void *pair = id_key(job->fork.actor, worker);
    if (!g_hash_table_contains(kinds, pair))
        g_hash_table_insert(kinds, pair, id_map_new(job_kind_free));
    kind = g_new(JobKind, 1);
    *kind =
        (JobKind){.places = id_map_new(NULL), .branches = g_array_new(FALSE, TRUE, sizeof(Branch))};
    g_hash_table_insert(g_hash_table_lookup(kinds, pair), id_key(job->is_indirect, job->fork_path),
                        kind);
    return kind;
}

static const Wait *find_join(const Workload *workload, const Job *job)
{
    const Actor *owner = workload_actor(workload, job->fork.actor);
    /* The wake of a thread that waits for another's exit follows that exit. */
    const Actor *worker = workload_actor(workload, job->end.actor);
    bool is_last = job->end.time_ns == worker->end_ns;
    for (guint i = actor_find_wait(owner, job->fork.time_ns + 1); i < owner->waits->len; i++) {
        const Wait *wait = actor_wait(owner, i);
        if ((is_last ? wait->start_ns : wait->end_ns) > job->end.time_ns)
            break;
        if (wait->waker == job->end.actor && wait_is_handover(wait))
            return wait;
    }
    return NULL;
}

/* The frame that started the job, if the job ended in it. */
static const Frame *frame_around(const Workload *workload, const Job *job)
{
    const Frame *frame = job->fork.actor == workload->subject
                             ? workload_frame_at(workload, job->fork.time_ns)
                             : NULL;
    int64_t end_ns = job->join ? job->join->start_ns : job->end.time_ns;
    return frame && end_ns <= frame->end.time_ns && frame->end.actor == job->fork.actor ? frame
                                                                                        : NULL;
}

/* When the owner must have the job's result, if it needs that at all; or 0. */
static int64_t latest_join_ns(const Workload *workload, const Job *job)
{
    const Frame *frame = frame_around(workload, job);
    return frame ? MIN(frame->end.time_ns, job->next_fork_ns ?: INT64_MAX) : job->next_fork_ns;
}

static Branch *branch_of(const Workload *workload, const Job *job, const Sample *sample)
{
    const Scope *scope = &g_array_index(workload->scopes, Scope, sample->scope);
    uint32_t branch = hash_mix(call_paths_branch(workload->paths, sample->path, job->fork_path),
                               scope->format ? g_str_hash(scope->format) : 0);
    return id_map_element(job->kind->places, job->kind->branches, id_key(0, branch));
}

/* A wait as the title starts or ends says nothing about its other jobs. */
static bool is_usual_wait(const Workload *workload, const Job *job, const Wait *wait)
{
    return (job->is_birth || !wait_is_for_exit(wait)) &&
           wait->start_ns >= workload_frame(workload, 0)->start.time_ns &&
           wait->start_ns <= workload_frame(workload, workload->frames->len - 1)->end.time_ns;
}

static void learn_from(const Workload *workload, const Job *job)
{
    JobKind *kind = job->kind;
    kind->count++;
    kind->in_frame_count += frame_around(workload, job) != NULL;
    kind->slow_count +=
        workload->has_frames && workload_frames_until(workload, job->end.time_ns) >
                                    workload_frames_until(workload, job->fork.time_ns) + 1;
    kind->joined_count += job->join && is_usual_wait(workload, job, job->join);
    if (job->fork.actor != workload->subject)
        return;
    const Actor *owner = workload_actor(workload, job->fork.actor);
    int64_t end_ns = job->join ? job->join->end_ns : job->end.time_ns;
    int64_t latest_ns = MAX(latest_join_ns(workload, job), end_ns);
    guint later_count = 0;
    for (guint i = actor_find_sample(owner, job->fork.time_ns); i < owner->samples->len; i++) {
        const Sample *sample = &g_array_index(owner->samples, Sample, i);
        later_count += sample->time_ns > end_ns;
        if (sample->time_ns > latest_ns || later_count > SAMPLE_REACH)
            break;
        Branch *branch = branch_of(workload, job, sample);
        branch->beside_count += sample->time_ns <= end_ns;
        branch->later_count += sample->time_ns > end_ns;
    }
}

/* Work that often runs beside a job does not need its result. */
static bool runs_beside(const Branch *branch)
{
    return branch->beside_count * 10 > branch->later_count;
}

/* The work that follows a wait for the worker needs its result. If that work runs beside the next
 * job, the worker is a stage of a pipeline, and none of the work beside or after a job needs that
 * job. */
static void learn_from_wait(const Workload *workload, const Job *job, const Wait *wait)
{
    if (!is_usual_wait(workload, job, wait))
        return;
    const Frame *frame = workload_frame_at(workload, wait->start_ns);
    job->kind->blocked_count++;
    job->kind->blocked_outside_count += !frame || frame->end.time_ns < wait->end_ns;
    const Actor *owner = workload_actor(workload, workload->subject);
    guint next = (guint)(wait - actor_wait(owner, 0)) + 1;
    while (next < owner->waits->len && !wait_is_handover(actor_wait(owner, next)))
        next++;
    int64_t until_ns = next < owner->waits->len ? actor_wait(owner, next)->start_ns : INT64_MAX;
    guint first = actor_find_sample(owner, wait->end_ns);
    guint end = MIN(actor_find_sample(owner, until_ns), first + SAMPLE_REACH);
    for (guint i = first; i < end; i++) {
        Branch *branch = branch_of(workload, job, &g_array_index(owner->samples, Sample, i));
        if (runs_beside(branch))
            break;
        branch->joined_count++;
    }
}

/* A pipeline's last stage may block only for the first result, before it has started any job. Such
 * a wait counts for the worker's commonest kind of job. */
static void learn_from_waits(const Workload *workload, const GArray *jobs)
{
    g_autofree const Job **commonest = g_new0(const Job *, workload->actors->len);
    g_autoptr(GHashTable) joins = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Job, job, jobs) {
        const Job **best = &commonest[job->end.actor];
        if (job->fork.actor != workload->subject)
            continue;
        *best = !*best || job->kind->count > (*best)->kind->count ? job : *best;
        if (job->join) {
            g_hash_table_add(joins, (void *)job->join);
            learn_from_wait(workload, job, job->join);
        }
    }
    FOR_EACH (const Wait, wait, workload_actor(workload, workload->subject)->waits) {
        if (wait_is_handover(wait) && commonest[wait->waker] && !g_hash_table_contains(joins, wait))
            learn_from_wait(workload, commonest[wait->waker], wait);
    }
}

/* Where the owner's samples pass from the work before the join to that after it. With `by_waits`,
 * the owner's waits for the worker tell which work comes after. Without, all that never runs beside
 * a job may. */
static int64_t place_join(const Workload *workload, const Job *job, int64_t latest_ns,
                          bool by_waits)
{
    const Actor *owner = workload_actor(workload, job->fork.actor);
    const Sample *samples = (const Sample *)owner->samples->data;
    guint first = actor_find_sample(owner, job->end.time_ns);
    guint end = MIN(actor_find_sample(owner, latest_ns), first + SAMPLE_REACH);
    guint after = end;
    for (guint i = first; by_waits && i < after; i++) {
        const Branch *branch = branch_of(workload, job, &samples[i]);
        after = branch->joined_count ? i : after;
    }
    while (!by_waits && after > first &&
           !runs_beside(branch_of(workload, job, &samples[after - 1])))
        after--;
    if (after == end)
        return latest_ns;
    int64_t before_ns = MAX(after ? samples[after - 1].time_ns : 0, job->end.time_ns);
    return before_ns + (samples[after].time_ns - before_ns) / 2;
}

/* The end of the owner's next wait for another worker of the same pool; or 0. */
static int64_t pool_join_ns(const Workload *workload, GHashTable *kinds, const Job *job,
                            int64_t latest_ns)
{
    const Actor *owner = workload_actor(workload, job->fork.actor);
    for (guint i = actor_find_wait(owner, job->end.time_ns); i < owner->waits->len; i++) {
        const Wait *wait = actor_wait(owner, i);
        if (wait->end_ns > latest_ns)
            break;
        if (wait_is_handover(wait) &&
            (job->is_birth ? wait_is_for_exit(wait) : find_kind(kinds, job, wait->waker) != NULL))
            return wait->end_ns;
    }
    return 0;
}

/* The lock, and no join, may be why the owner's later work never runs beside the job. */
static bool meets_at_lock(const Workload *workload, const Job *job)
{
    const Actor *owner = workload_actor(workload, job->fork.actor);
    for (guint i = actor_find_wait(owner, job->fork.time_ns);
         i < owner->waits->len && actor_wait(owner, i)->start_ns < job->end.time_ns; i++) {
        if (actor_wait(owner, i)->reason == REASON_LOCK &&
            actor_wait(owner, i)->waker == job->end.actor)
            return true;
    }
    return false;
}

static void add_join(Workload *workload, const Job *job, int64_t time_ns, Readings readings)
{
    if (time_ns > job->end.time_ns)
        workload_add_edge(workload, (Edge){job->end, {job->fork.actor, time_ns}, readings, 0});
}

/* A thread that waits between its frames, as a server does for a request, is held up only there. */
static void join_between_frames(Workload *workload, const Job *job)
{
    guint count = workload_frames_until(workload, job->next_fork_ns);
    if (count)
        add_join(workload, job, workload_frame(workload, count - 1)->start.time_ns, IN_ALL);
}

static void join(Workload *workload, GHashTable *kinds, const Job *job)
{
    const JobKind *kind = job->kind;
    bool is_seen = kind->joined_count > 0;
    bool is_usual = kind->count >= FEWEST_JOBS || !workload->has_frames;
    bool is_of_frame =
        is_usual && kind->in_frame_count * 10 >= kind->count * 9 && frame_around(workload, job);
    int64_t latest_ns = is_of_frame ? latest_join_ns(workload, job) : job->next_fork_ns;
    int64_t pool_ns = pool_join_ns(workload, kinds, job, latest_ns);
    Readings readings = is_seen ? IN_ALL : IN_LIKELY | IN_TIGHT;
    if (job->end.actor == workload->subject ||
        (!is_seen && (!is_usual || kind->slow_count * 2 > kind->count))) {
        add_join(workload, job, job->next_fork_ns, IN_TIGHT);
    } else if (job->fork.actor != workload->subject) {
        add_join(workload, job, pool_ns ?: latest_ns, readings);
    } else if (kind->blocked_outside_count * 2 > kind->blocked_count && workload->has_frames) {
        join_between_frames(workload, job);
    } else if (latest_ns) {
        latest_ns = pool_ns ?: latest_ns;
        bool is_placed = !pool_ns && (kind->blocked_count || (is_of_frame && !job->is_indirect &&
                                                              !meets_at_lock(workload, job)));
        add_join(workload, job, latest_ns, pool_ns ? IN_ALL : readings);
        int64_t placed_ns = place_join(workload, job, latest_ns, kind->blocked_count > 0);
        if (placed_ns < latest_ns)
            add_join(workload, job, placed_ns,
                     !is_placed                          ? IN_TIGHT
                     : kind->joined_count >= FEWEST_JOBS ? IN_ALL
                                                         : IN_LIKELY | IN_TIGHT);
    }
}

/* Whoever made a thread that has exited has joined it by its own end. */
static void join_exits(Workload *workload)
{
    FOR_EACH (const Actor, actor, workload->actors) {
        if (!actor->exits || !actor->waits->len || !actor_wait(actor, 0)->is_birth ||
            (actor->is_stopped && actor->is_periodic))
            continue;
        int creator = actor_wait(actor, 0)->waker;
        workload_add_edge(workload, (Edge){{(int)actor_index, actor->end_ns},
                                           {creator, workload_actor(workload, creator)->end_ns},
                                           actor->is_stopped ? IN_TIGHT : IN_LIKELY | IN_TIGHT,
                                           0});
    }
}

/* The last thread to reach a barrier wakes the others, and would wait if it came before them. */
static void join_barriers(Workload *workload)
{
    FOR_EACH (const Actor, actor, workload->actors) {
        FOR_EACH (const Wait, wait, actor->waits) {
            if (wait->reason == REASON_BARRIER)
                workload_add_edge(workload, (Edge){{(int)actor_index, wait->start_ns},
                                                   {wait->waker, wait->end_ns},
                                                   IN_ALL,
                                                   0});
        }
    }
}

void workload_find_joins(Workload *workload, GArray *jobs)
{
    g_autoptr(GHashTable) kinds = id_map_new((GDestroyNotify)g_hash_table_unref);
    FOR_EACH (Job, job, jobs) {
        job->join = find_join(workload, job);
        job->kind = kind_of(kinds, job);
        learn_from(workload, job);
    }
    learn_from_waits(workload, jobs);
    FOR_EACH (const Job, job, jobs) {
        if (!job->join && !job->ends_at_barrier)
            join(workload, kinds, job);
    }
    join_barriers(workload);
    if (!workload->has_frames)
        join_exits(workload);
}

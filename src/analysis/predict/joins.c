/* A wait that did not block leaves no trace, but a faster thread would block there. A *job* is what
 * a worker does from being woken until it is idle again. This finds where the thread that woke it
 * takes the job's result. */
#include "analysis/predict/workload_parts.h"
#include "analysis/query/id_map.h"
#include "base/each.h"

#define FEWEST_JOBS 3
/* How many samples after a job's end are searched for its join, which bounds the work for each job.
 */
#define SAMPLE_REACH 2000
#define CREATED_THREADS (-2) /* stands for the worker of all jobs that are a thread's first */

typedef struct Job {
    Moment fork; /* at which the owner woke the worker */
    Moment end;
    int fork_path;
    int64_t next_fork_ns; /* when the owner woke the worker again; 0 if it did not */
    const Wait *join;     /* in which the owner blocked until the worker woke it; or NULL */
    bool is_indirect;     /* the owner woke another worker, which woke this one */
    bool is_birth;
    struct JobKind *kind;
} Job;

/* How often the owner was sampled in one piece of its work. */
typedef struct Branch {
    guint beside_count; /* while a job ran */
    guint later_count;  /* after a job's end */
    guint joined_count; /* after it had blocked for a job */
} Branch;

/* The jobs that one thread starts from one place on one worker. */
typedef struct JobKind {
    guint count;
    guint in_frame_count; /* that end in the frame that started them */
    guint slow_count;     /* that outlast the next frame */
    guint joined_count;
    guint joined_outside_count; /* of those, between frames */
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

static bool is_handover(const Wait *wait)
{
    return wait_is_for_thread(wait) && wait->reason != REASON_KERNEL &&
           wait->rules[READING_LIKELY] == WAIT_UNTIL_WAKE;
}

static bool is_idle(const Wait *wait)
{
    switch (wait->reason) {
    case REASON_CONDITION:
    case REASON_SEMAPHORE:
    case REASON_FUTEX:
    case REASON_POLL:
        return true;
    default:
        return is_handover(wait) || wait->rules[READING_LIKELY] == WAIT_UNTIL_TICK;
    }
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
        if (wait->waker == job->end.actor && is_handover(wait))
            return wait;
    }
    return NULL;
}

static void add_jobs_of(const Workload *workload, int worker, GArray *jobs)
{
    const Actor *actor = workload_actor(workload, worker);
    for (guint i = 0, next; i < actor->waits->len; i = next) {
        const Wait *wake = actor_wait(actor, i);
        for (next = i + 1; next < actor->waits->len && !is_idle(actor_wait(actor, next));)
            next++;
        bool is_last = next == actor->waits->len;
        const Wait *idle = actor_wait(actor, is_last ? i : next);
        /* A thread that starts and finds nothing to do has made no result. */
        if (!is_handover(wake) || (is_last ? actor->is_stopped : wake->is_birth))
            continue;
        Job job = {.fork = {wake->waker, wake->end_ns},
                   .end = {worker, is_last ? actor->end_ns : idle->start_ns},
                   .fork_path = wake->waker_path,
                   .next_fork_ns = !is_last && idle->waker == wake->waker ? idle->end_ns : 0,
                   .is_birth = wake->is_birth};
        g_array_append_val(jobs, job);
    }
}

static int compare_forks(const void *first, const void *second)
{
    return COMPARE(((const Job *)first)->fork.time_ns, ((const Job *)second)->fork.time_ns);
}

/* A job that a frame's worker starts is that frame's too. */
static void add_indirect_jobs(const Workload *workload, GArray *jobs)
{
    g_array_sort(jobs, compare_forks);
    g_autofree Job *current = g_new0(Job, workload->actors->len);
    for (guint i = 0, count = jobs->len; i < count; i++) {
        Job job = g_array_index(jobs, Job, i);
        const Job *parent = &current[job.fork.actor];
        if (job.end.actor == workload->subject)
            continue;
        if (job.fork.actor != workload->subject) {
            if (parent->end.time_ns < job.fork.time_ns)
                continue;
            job = (Job){parent->fork, job.end, parent->fork_path, .is_indirect = true};
            g_array_append_val(jobs, job);
        }
        current[job.end.actor] = job;
    }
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

static void learn_from(const Workload *workload, const Job *job)
{
    JobKind *kind = job->kind;
    kind->count++;
    kind->in_frame_count += frame_around(workload, job) != NULL;
    kind->slow_count +=
        workload->has_frames && workload_frames_until(workload, job->end.time_ns) >
                                    workload_frames_until(workload, job->fork.time_ns) + 1;
    kind->joined_count += job->join != NULL;
    if (job->fork.actor != workload->subject)
        return;
    const Frame *frame = job->join ? workload_frame_at(workload, job->join->start_ns) : NULL;
    kind->joined_outside_count += job->join && (!frame || frame->end.time_ns < job->join->end_ns);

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
        branch->joined_count += sample->time_ns > end_ns && job->join;
    }
}

/* Work that often runs beside a job does not need its result. */
static bool runs_beside(const Branch *branch)
{
    return branch->beside_count * 10 > branch->later_count;
}

/* Where the owner's samples pass from the work before the join to that after it. Frames in which
 * the owner blocked tell which work comes after. Without any, all that never runs beside a job may.
 */
static int64_t place_join(const Workload *workload, const Job *job, int64_t latest_ns)
{
    const Actor *owner = workload_actor(workload, job->fork.actor);
    const Sample *samples = (const Sample *)owner->samples->data;
    guint first = actor_find_sample(owner, job->end.time_ns);
    guint end = MIN(actor_find_sample(owner, latest_ns), first + SAMPLE_REACH);
    guint after = end;
    for (guint i = first; job->kind->joined_count && i < after; i++) {
        const Branch *branch = branch_of(workload, job, &samples[i]);
        after = branch->joined_count && !runs_beside(branch) ? i : after;
    }
    while (!job->kind->joined_count && after > first &&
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
        if (is_handover(wait) &&
            (job->is_birth ? wait->reason == REASON_JOIN || wait->reason == REASON_CHILD
                           : find_kind(kinds, job, wait->waker) != NULL))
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
    } else if (kind->joined_outside_count * 2 > kind->joined_count && workload->has_frames) {
        join_between_frames(workload, job);
    } else if (latest_ns) {
        int64_t placed_ns = place_join(workload, job, pool_ns ?: latest_ns);
        bool is_placed =
            !pool_ns &&
            (is_seen || (is_of_frame && !job->is_indirect && !meets_at_lock(workload, job)));
        add_join(workload, job, pool_ns ?: latest_ns, pool_ns ? IN_ALL : readings);
        if (placed_ns < (pool_ns ?: latest_ns))
            add_join(workload, job, placed_ns, is_placed ? IN_LIKELY | IN_TIGHT : IN_TIGHT);
    }
}

/* A thread that goes on until the run ends would be stopped sooner in a shorter run. A brief wait
 * for its exit is then no wait for all its work. */
static void find_stopped_threads(Workload *workload)
{
    Actor *subject = workload_actor(workload, workload->subject);
    int64_t brief_ns = (subject->end_ns - subject->start_ns) / 50;
    bool is_subject_busy = subject->run_ns > (subject->end_ns - subject->start_ns) / 4;
    FOR_EACH (Actor, actor, workload->actors) {
        actor->is_stopped = actor != subject && actor->end_ns > subject->end_ns - brief_ns &&
                            actor->end_ns - actor->start_ns > 10 * brief_ns &&
                            (actor->is_periodic || (is_subject_busy && actor_is_never_idle(actor)));
    }
    FOR_EACH (Wait, wait, subject->waits) {
        if (wait->waker == NO_ACTOR ||
            (wait->reason != REASON_JOIN && wait->reason != REASON_CHILD))
            continue;
        Actor *joined = workload_actor(workload, wait->waker);
        joined->is_stopped &=
            wait->end_ns - wait->start_ns < (joined->is_periodic ? 5 : 1) * brief_ns;
        if (joined->is_stopped)
            wait_set_rule(wait, WAIT_KEEPS_LENGTH,
                          joined->is_periodic ? IN_ALL : IN_LIKELY | IN_LOOSE);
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

void workload_find_joins(Workload *workload)
{
    find_stopped_threads(workload);
    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(Job));
    for (guint i = 0; i < workload->actors->len; i++)
        add_jobs_of(workload, (int)i, jobs);
    if (workload->has_frames)
        add_indirect_jobs(workload, jobs);
    g_autoptr(GHashTable) kinds = id_map_new((GDestroyNotify)g_hash_table_unref);
    FOR_EACH (Job, job, jobs) {
        job->join = find_join(workload, job);
        job->kind = kind_of(kinds, job);
        learn_from(workload, job);
    }
    FOR_EACH (const Job, job, jobs) {
        if (!job->join)
            join(workload, kinds, job);
    }
    if (!workload->has_frames)
        join_exits(workload);
}

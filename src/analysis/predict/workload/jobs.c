#include "analysis/predict/workload/jobs.h"

#include "base/each.h"

/* How many jobs are searched for the next thread, which bounds the work for each job. */
#define BIRTH_REACH 64

static void add_jobs_of(const Workload *workload, int worker, GArray *jobs)
{
    const Actor *actor = workload_actor(workload, worker);
    for (guint i = 0, next; i < actor->waits->len; i = next) {
        const Wait *wake = actor_wait(actor, i);
        for (next = i + 1; next < actor->waits->len && !wait_is_idle(actor_wait(actor, next));)
            next++;
        bool is_last = next == actor->waits->len;
        const Wait *idle = actor_wait(actor, is_last ? i : next);
        /* A thread that starts and finds nothing to do has made no result. */
        if (!wait_is_handover(wake) || (is_last ? actor->is_stopped : wake->is_birth))
            continue;
        Job job = {.fork = {wake->waker, wake->end_ns},
                   .end = {worker, is_last ? actor->end_ns : idle->start_ns},
                   .fork_path = wake->waker_path,
                   .next_fork_ns = !is_last && idle->waker == wake->waker ? idle->end_ns : 0,
                   .is_birth = wake->is_birth,
                   .ends_at_barrier = !is_last && idle->reason == REASON_BARRIER};
        g_array_append_val(jobs, job);
    }
}

static int compare_forks(const void *first, const void *second)
{
    return COMPARE(((const Job *)first)->fork.time_ns, ((const Job *)second)->fork.time_ns);
}

/* A job that a frame's worker starts is that frame's too. `jobs` are in order. */
static void add_indirect_jobs(const Workload *workload, GArray *jobs)
{
    g_autofree Job *current = g_new0(Job, workload->actors->len);
    for (guint i = 0, count = jobs->len; i < count; i++) {
        Job job = g_array_index(jobs, Job, i);
        const Job *parent = &current[job.fork.actor];
        if (job.end.actor == workload->subject)
            continue;
        if (job.fork.actor != workload->subject) {
            if (parent->end.time_ns < job.fork.time_ns)
                continue;
            job = (Job){parent->fork, job.end, parent->fork_path, .is_indirect = true,
                        .ends_at_barrier = job.ends_at_barrier};
            g_array_append_val(jobs, job);
        }
        current[job.end.actor] = job;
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
        if (wait->waker == NO_ACTOR || !wait_is_for_exit(wait))
            continue;
        Actor *joined = workload_actor(workload, wait->waker);
        joined->is_stopped &=
            wait->end_ns - wait->start_ns < (joined->is_periodic ? 5 : 1) * brief_ns;
        if (joined->is_stopped)
            wait_set_rule(wait, WAIT_KEEPS_LENGTH,
                          joined->is_periodic ? IN_ALL : IN_LIKELY | IN_LOOSE);
    }
}

/* Without frames, only the threads that an owner makes tell its rounds: one that it made for a job
 * is taken to be needed before it makes the next after that job's end. `jobs` are in order. */
static void link_births(GArray *jobs)
{
    FOR_EACH (Job, job, jobs) {
        const Job *all = (const Job *)jobs->data;
        size_t next = PARTITION_POINT(i, jobs->len, all[i].fork.time_ns <= job->end.time_ns);
        for (size_t i = next; job->is_birth && i < MIN(jobs->len, next + BIRTH_REACH); i++) {
            if (all[i].is_birth && all[i].fork.actor == job->fork.actor) {
                job->next_fork_ns = all[i].fork.time_ns;
                break;
            }
        }
    }
}

GArray *jobs_new(Workload *workload)
{
    find_stopped_threads(workload);
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(Job));
    for (guint i = 0; i < workload->actors->len; i++)
        add_jobs_of(workload, (int)i, jobs);
    g_array_sort(jobs, compare_forks);
    if (workload->has_frames)
        add_indirect_jobs(workload, jobs);
    else
        link_births(jobs);
    return jobs;
}

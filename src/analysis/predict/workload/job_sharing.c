/* The threads of a pool take the next job as they come free, so one that is done sooner takes work
 * off the others. Such threads run the same functions side by side, and end at nearly one time. */
#include "analysis/predict/workload/jobs.h"
#include "analysis/predict/workload/parts.h"
#include "analysis/query/id_map.h"
#include "base/each.h"

#define STUDIED_SECTION_LIMIT 1000
#define FEWEST_SECTIONS 3
/* Of a section's length: how far apart its threads' ends may be. Threads that share cores end
 * further apart, since each finishes its last job at a part of the speed. */
#define END_SPREAD 0.2
#define CROWDED_END_SPREAD 0.5

/* Jobs that one thread starts at one place, and that overlap. */
typedef struct Draft {
    guint first; /* of the members; that is the owner */
    guint count;
    int fork_path;
} Draft;

typedef struct FunctionUse {
    guint shared_count; /* sections in which it ran on several threads */
    guint alone_count;  /* in which it had several samples, all on one thread */
    bool is_entry;      /* a thread calls it first to do a job */
    guint section;      /* plus one; the rest is of that section */
    int actor;          /* NO_ACTOR once it has run on a second */
    guint sample_count;
} FunctionUse;

typedef struct Study {
    Workload *workload;
    GArray *drafts;
    GArray *members;
    GHashTable *places;
    GArray *uses;
} Study;

static Member *members_of(const Study *study, const Draft *draft)
{
    return &g_array_index(study->members, Member, draft->first);
}

static int compare_places(const void *first, const void *second)
{
    const Job *a = first, *b = second;
    return COMPARE(a->fork_path, b->fork_path) ?: COMPARE(a->fork.time_ns, b->fork.time_ns);
}

static void add_member(Study *study, Draft *draft, Member member)
{
    for (Member *known = members_of(study, draft); known < members_of(study, draft) + draft->count;
         known++) {
        if (known->actor == member.actor) {
            known->end_ns = MAX(known->end_ns, member.end_ns);
            return;
        }
    }
    g_array_append_val(study->members, member);
    draft->count++;
}

static void draft_sections(Study *study, const GArray *all_jobs)
{
    g_autoptr(GArray) jobs = g_array_copy((GArray *)all_jobs);
    g_array_sort(jobs, compare_places);
    Draft *draft = NULL;
    FOR_EACH (const Job, job, jobs) {
        /* A worker that wakes the subject hands back a result. */
        if (job->end.actor == study->workload->subject && !job->ends_at_barrier)
            continue;
        if (!draft || draft->fork_path != job->fork_path ||
            job->fork.time_ns > members_of(study, draft)->end_ns) {
            g_array_append_vals(study->drafts, &(Draft){study->members->len, 1, job->fork_path}, 1);
            g_array_append_vals(study->members, &(Member){job->fork.actor, job->fork.time_ns}, 1);
            draft = &g_array_index(study->drafts, Draft, study->drafts->len - 1);
        }
        Member *owner = members_of(study, draft);
        owner->end_ns = MAX(owner->end_ns, job->end.time_ns);
        add_member(study, draft, (Member){job->end.actor, job->fork.time_ns, job->end.time_ns});
    }
}

static FunctionUse *use_of(const Study *study, const PathCall *call)
{
    return id_map_element(study->places, study->uses, id_key(0, call->function_id));
}

static void count_sample(const Study *study, guint section, int actor, CallPath path, int first)
{
    while (first < path.length && path.calls[first].rank < CODE_LIBRARY)
        first++;
    for (int i = first; i < path.length; i++) {
        FunctionUse *use = use_of(study, &path.calls[i]);
        use->is_entry |= i == first;
        if (use->section != section + 1)
            *use = (FunctionUse){use->shared_count, use->alone_count, use->is_entry, section + 1,
                                 actor};
        if (use->actor == actor) {
            use->alone_count += ++use->sample_count == 2;
        } else if (use->actor != NO_ACTOR) {
            use->alone_count -= use->sample_count >= 2;
            use->shared_count++;
            use->actor = NO_ACTOR;
        }
    }
}

static void study_section(const Study *study, guint section)
{
    const Workload *workload = study->workload;
    const Draft *draft = &g_array_index(study->drafts, Draft, section);
    for (guint m = 0; m < draft->count; m++) {
        const Member *member = &members_of(study, draft)[m];
        const Actor *actor = workload_actor(workload, member->actor);
        guint idle = actor_find_wait(actor, member->start_ns);
        int anchor = m > 0 && idle < actor->waits->len ? actor_wait(actor, idle)->path : 0;
        CallPath around = call_paths_get(workload->paths, m == 0 ? draft->fork_path : anchor);
        guint end = actor_find_sample(actor, member->end_ns);
        for (guint i = actor_find_sample(actor, member->start_ns); around.length && i < end; i++) {
            CallPath path = call_path_without_kernel(
                call_paths_get(workload->paths, g_array_index(actor->samples, Sample, i).path));
            count_sample(study, section, member->actor, path, call_path_fork(path, around));
        }
    }
}

/* Work is a pool's if it is under a job's function that several threads run. It cannot move if it
 * is also under a function that only one thread runs at a time, which is then a single job. */
static JobWork classify(const Study *study, CallPath path)
{
    JobWork work = JOB_WORK_NONE;
    for (const PathCall *call = path.calls; call < path.calls + path.length; call++) {
        const FunctionUse *use = use_of(study, call);
        if (use->shared_count >= FEWEST_SECTIONS && 4 * use->shared_count > use->alone_count)
            work = use->is_entry ? JOB_WORK_MOVABLE : work;
        else if (work && use->alone_count >= FEWEST_SECTIONS)
            return JOB_WORK_FIXED;
    }
    return work;
}

/* The owner is a member for as long as it does the pool's work, until `limit_ns` at most. Returns
 * false if it does none. */
static bool fit_owner(const Workload *workload, Member *owner, int64_t limit_ns)
{
    const Actor *actor = workload_actor(workload, owner->actor);
    const Sample *samples = (const Sample *)actor->samples->data;
    limit_ns = MIN(limit_ns, actor->end_ns);
    for (guint i = actor_find_wait(actor, owner->start_ns + 1);
         i < actor->waits->len && actor_wait(actor, i)->start_ns < limit_ns; i++)
        limit_ns = wait_is_idle(actor_wait(actor, i)) ? actor_wait(actor, i)->start_ns : limit_ns;
    guint first = actor_find_sample(actor, owner->start_ns);
    guint limit = actor_find_sample(actor, limit_ns);
    guint end = MIN(actor_find_sample(actor, owner->end_ns), limit);
    while (end < limit && workload->job_work[samples[end].path])
        end++;
    int64_t between_ns =
        end > 0 && end < limit ? (samples[end - 1].time_ns + samples[end].time_ns) / 2 : 0;
    owner->end_ns = end == limit ? limit_ns : MAX(between_ns, owner->end_ns);
    bool helps = false;
    for (guint i = first; i < end; i++)
        helps |= workload->job_work[samples[i].path] != JOB_WORK_NONE;
    return helps;
}

static bool ends_together(const Study *study, const Draft *draft)
{
    const Member *members = members_of(study, draft);
    int64_t first_ns = INT64_MAX, last_ns = 0;
    for (guint i = 0; i < draft->count; i++) {
        first_ns = MIN(first_ns, members[i].end_ns);
        last_ns = MAX(last_ns, members[i].end_ns);
    }
    double spread =
        (int)draft->count > study->workload->core_count ? CROWDED_END_SPREAD : END_SPREAD;
    return (double)(last_ns - first_ns) <= spread * (double)(last_ns - members->start_ns);
}

/* Keeps the sections from one place, if most of them end together. */
static void keep_sections(const Study *study, const Draft *first, const Draft *end)
{
    guint count = 0, together_count = 0;
    for (const Draft *draft = first; draft < end; draft++) {
        count += draft->count > 1;
        together_count += draft->count > 1 && ends_together(study, draft);
    }
    for (const Draft *draft = first;
         together_count >= FEWEST_SECTIONS && 2 * together_count > count && draft < end; draft++) {
        members_of(study, draft)[draft->count - 1].is_last = true;
        if (draft->count > 1)
            g_array_append_vals(study->workload->members, members_of(study, draft), draft->count);
    }
}

void workload_find_job_sharing(Workload *workload, const GArray *jobs)
{
    g_autoptr(GArray) drafts = g_array_new(FALSE, FALSE, sizeof(Draft));
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Member));
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) uses = g_array_new(FALSE, TRUE, sizeof(FunctionUse));
    Study study = {workload, drafts, members, places, uses};
    draft_sections(&study, jobs);
    /* A multiplicative hash picks them, since a fixed stride could meet only one kind. */
    for (guint i = 0; i < drafts->len; i++) {
        if (hash_mix(0, i) % drafts->len < STUDIED_SECTION_LIMIT)
            study_section(&study, i);
    }
    bool has_any = false;
    workload->job_work = g_new0(JobWork, call_paths_count(workload->paths));
    for (int i = 1; i < call_paths_count(workload->paths); i++) {
        workload->job_work[i] =
            classify(&study, call_path_without_kernel(call_paths_get(workload->paths, i)));
        has_any |= workload->job_work[i] == JOB_WORK_MOVABLE;
    }
    const Draft *first = (const Draft *)drafts->data;
    FOR_EACH (Draft, draft, drafts) {
        if (!has_any)
            return;
        bool is_last = draft_index + 1 == drafts->len || draft[1].fork_path != draft->fork_path;
        int64_t next_ns = is_last ? INT64_MAX : members_of(&study, draft + 1)->start_ns;
        if (draft->count > 1 && !fit_owner(workload, members_of(&study, draft), next_ns)) {
            draft->first++;
            draft->count--;
        }
        if (is_last) {
            keep_sections(&study, first, draft + 1);
            first = draft + 1;
        }
    }
}

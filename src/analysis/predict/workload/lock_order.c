/* Threads that work together take a lock in much the same order when one of them is faster, so that
 * order is kept. Threads that go each at its own pace meet there by chance, and only the length of
 * such a wait is kept. */
#include "analysis/locks/holders.h"
#include "analysis/predict/workload/parts.h"
#include "analysis/query/id_map.h"
#include "base/duration.h"
#include "base/each.h"
#include "store/streams/rows_locks.h"

/* A shorter hold makes nobody wait for long, and there may be millions. */
#define SHORTEST_HOLD_NS (20 * MICROSECOND_NS)
/* A thread hands work to another if it wakes that this often. */
#define FEWEST_WAKES 2

/* The threads that hand work to one another, directly or through others, are a team. */
static int team_of(int *teams, int actor)
{
    while (teams[actor] != actor)
        actor = teams[actor] = teams[teams[actor]];
    return actor;
}

static void join_teams(int *teams, int first, int second)
{
    int team = team_of(teams, first);
    teams[team] = team_of(teams, second);
}

static int *teams_new(const Workload *workload)
{
    int *teams = g_new(int, workload->actors->len);
    for (guint i = 0; i < workload->actors->len; i++)
        teams[i] = (int)i;
    g_autoptr(GHashTable) first_waiters = id_map_new(NULL);
    FOR_EACH (const Actor, actor, workload->actors) {
        int index = (int)actor_index, wake_count = 0;
        bool is_brief = actor->end_ns - actor->start_ns < workload->length_ns / 4;
        FOR_EACH (const Wait, wait, actor->waits) {
            if (wait_is_for_thread(wait) && wait->reason != REASON_JOIN &&
                wait->reason != REASON_KERNEL &&
                (wait->is_birth ? is_brief : ++wake_count >= FEWEST_WAKES))
                join_teams(teams, index, wait->waker);
            if (!wait->lock_id || actor->is_periodic)
                continue;
            /* Threads that wait for a lock at the same place run the same loop. */
            void *key = id_key(wait->lock_id, wait->path);
            int first = GPOINTER_TO_INT(g_hash_table_lookup(first_waiters, key));
            if (first)
                join_teams(teams, index, first - 1);
            else
                g_hash_table_insert(first_waiters, key, GINT_TO_POINTER(index + 1));
        }
    }
    return teams;
}

/* The readings in which two threads take a lock in the order that they did. */
static Readings find_order(const Workload *workload, int *teams, int waiter, int holder)
{
    if (team_of(teams, waiter) == team_of(teams, holder))
        return IN_ALL;
    if (workload_actor(workload, waiter)->is_periodic ||
        workload_actor(workload, holder)->is_periodic)
        return 0;
    /* In a run without frames, each thread has its share of the work to do. */
    return workload->has_frames ? IN_TIGHT : IN_TIGHT | IN_LIKELY;
}

/* With --locks, a hold that nobody waited for is known too. */
static void order_holds(Workload *workload, int *teams)
{
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) releases = g_array_new(FALSE, TRUE, sizeof(Moment));
    Selection selection = {STREAM_LOCK_HOLDS, workload->filter->from_ns, workload->filter->to_ns};
    g_autoptr(Scan) scan = scan_new(workload->filter->capture, &selection);
    for (const LockHoldRow *hold;
         !filter_cancelled(workload->filter) && (hold = scan_next(scan));) {
        Moment taken = {workload_find_actor(workload, hold->thread_id),
                        hold->span.start_ns - workload->origin_ns};
        if (taken.actor == NO_ACTOR)
            continue;
        Moment *release = id_map_element(places, releases, id_key(0, hold->span.lane));
        if (release->time_ns > 0)
            workload_add_edge(workload,
                              (Edge){*release, taken,
                                     find_order(workload, teams, taken.actor, release->actor),
                                     (int)hold->span.lane});
        if (hold->mode != LOCK_EXCLUSIVE)
            continue;
        bool is_long = hold->span.duration_ns >= SHORTEST_HOLD_NS;
        *release = (Moment){taken.actor, is_long ? taken.time_ns + hold->span.duration_ns : 0};
    }
}

/* With --locks, the time in which a thread spins on a lock is a wait, and no work. */
static void add_spins(Workload *workload, Actor *actor)
{
    Span life = {actor->lane_id, workload->origin_ns + actor->start_ns,
                 actor->end_ns - actor->start_ns};
    g_autoptr(GArray) spins = lock_spins_new(workload->filter->capture, &life);
    g_autoptr(GArray) waits = g_array_new(FALSE, FALSE, sizeof(Wait));
    int64_t free_ns = actor->start_ns;
    FOR_EACH (const ThreadStateRow, spin, spins) {
        int64_t start_ns = spin->span.start_ns - workload->origin_ns;
        Wait wait = {start_ns, start_ns + spin->span.duration_ns, NO_ACTOR,
                     .lock_id = (int)spin->lock_id, .reason = REASON_LOCK};
        if (start_ns < free_ns || wait.end_ns > actor->end_ns ||
            actor_waits_in(actor, start_ns, wait.end_ns))
            continue;
        wait_set_rule(&wait, WAIT_UNTIL_EDGES, IN_ALL);
        g_array_append_val(waits, wait);
        free_ns = wait.end_ns;
    }
    actor_insert_waits(actor, waits);
}

static bool has_spin_locks(Capture *capture)
{
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_LOCKS); id++) {
        if (capture_lock(capture, id)->kind == LOCK_SPIN)
            return true;
    }
    return false;
}

void workload_order_locks(Workload *workload)
{
    g_autofree int *teams = teams_new(workload);
    bool may_spin = has_spin_locks(workload->filter->capture);
    FOR_EACH (Actor, actor, workload->actors) {
        actor->keeps_step =
            find_order(workload, teams, (int)actor_index, workload->subject) & IN_LIKELY;
        if (may_spin)
            add_spins(workload, actor);
        FOR_EACH (Wait, wait, actor->waits) {
            if (wait->reason == REASON_LOCK && wait->waker != NO_ACTOR)
                wait_set_rule(wait, WAIT_FOR_HOLD,
                              IN_ALL & ~find_order(workload, teams, (int)actor_index, wait->waker));
        }
    }
    order_holds(workload, teams);
}

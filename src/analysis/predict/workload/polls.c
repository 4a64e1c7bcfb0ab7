/* A thread that sleeps, looks at a flag, and sleeps again waits for whoever sets the flag, though
 * only a timer ever wakes it. */
#include "analysis/predict/workload/parts.h"
#include "analysis/query/id_map.h"
#include "base/duration.h"
#include "base/each.h"

/* A thread that runs no longer than this between two sleeps only looks whether it may go on. */
#define POLL_RUN_NS (60 * MICROSECOND_NS)
/* How long a thread may take from setting a flag to falling idle. */
#define IDLE_DELAY_NS (100 * MICROSECOND_NS)
#define FEWEST_POLLS 4

static int compare_times(const void *first, const void *second)
{
    return COMPARE(*(const int64_t *)first, *(const int64_t *)second);
}

/* For each actor, the sorted times at which it did something that others see. */
static GPtrArray *find_deeds(const Workload *workload)
{
    GPtrArray *deeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < workload->actors->len; i++)
        g_ptr_array_add(deeds, g_array_new(FALSE, FALSE, sizeof(int64_t)));
    FOR_EACH (const Actor, actor, workload->actors) {
        FOR_EACH (const Wait, wait, actor->waits) {
            if (wait->waker != NO_ACTOR)
                g_array_append_val(deeds->pdata[wait->waker], wait->end_ns);
        }
    }
    FOR_EACH (const Frame, frame, workload->frames)
        g_array_append_val(deeds->pdata[frame->end.actor], frame->end.time_ns);
    FOR_EACH (const Edge, edge, workload->edges)
        g_array_append_val(deeds->pdata[edge->from.actor], edge->from.time_ns);
    FOR_EACH_POINTER (GArray, times, deeds)
        g_array_sort(times, compare_times);
    return deeds;
}

static int64_t run_between(const Actor *actor, int64_t from_ns, int64_t to_ns)
{
    const Run *runs = (const Run *)actor->runs->data;
    int64_t total_ns = 0;
    for (size_t i = PARTITION_POINT(at, actor->runs->len, runs[at].end_ns <= from_ns);
         i < actor->runs->len && runs[i].start_ns < to_ns; i++)
        total_ns += MIN(runs[i].end_ns, to_ns) - MAX(runs[i].start_ns, from_ns);
    return total_ns;
}

static bool only_polls(const Actor *actor, const GArray *deeds, const Wait *wait, const Wait *next)
{
    const int64_t *times = (const int64_t *)deeds->data;
    if (wait->waker_kind != WAKER_TIMER || wait->path != next->path || wait->reason != next->reason)
        return false;
    size_t deed = PARTITION_POINT(i, deeds->len, times[i] < wait->end_ns);
    return (deed == deeds->len || times[deed] > next->start_ns) &&
           run_between(actor, wait->end_ns, next->start_ns) < POLL_RUN_NS;
}

/* Sleeps that follow each other at one place are one wait, which ends as the last of them does. */
static void merge_polls(Actor *actor, const GArray *deeds)
{
    guint count = 0;
    FOR_EACH (Wait, wait, actor->waits) {
        wait->last_sleep_ns = wait->end_ns - wait->start_ns;
        if (count && only_polls(actor, deeds, actor_wait(actor, count - 1), wait))
            wait->start_ns = actor_wait(actor, --count)->start_ns;
        *actor_wait(actor, count++) = *wait;
    }
    g_array_set_size(actor->waits, count);
}

/* The waits of one thread at one call stack, and one other thread. */
typedef struct Tally {
    guint finished_count; /* in whose last sleep the other thread fell idle */
    guint worked_count;   /* through most of which it ran */
} Tally;

static bool falls_idle(const Actor *actor, int64_t from_ns, int64_t to_ns)
{
    for (guint i = actor_find_wait(actor, from_ns);
         i < actor->waits->len && actor_wait(actor, i)->start_ns <= to_ns; i++) {
        if (actor_wait(actor, i)->start_ns >= from_ns &&
            actor_wait(actor, i)->reason != REASON_LOCK)
            return true;
    }
    return actor->exits && actor->end_ns >= from_ns && actor->end_ns <= to_ns;
}

static Tally tally_against(const GPtrArray *waits, const Actor *other)
{
    Tally tally = {0};
    FOR_EACH_POINTER (const Wait, wait, waits) {
        int64_t last_ns = wait->end_ns - wait->last_sleep_ns;
        tally.finished_count +=
            falls_idle(other, last_ns - POLL_RUN_NS, wait->end_ns + IDLE_DELAY_NS);
        tally.worked_count +=
            2 * run_between(other, wait->start_ns, wait->end_ns) > wait->end_ns - wait->start_ns;
    }
    return tally;
}

/* A thread that ends its work just before most of these waits end is their waker. One that only
 * works during them may be, unless they keep a deadline. */
static void find_waker(Workload *workload, int waiter, const GPtrArray *waits)
{
    guint polled_count = 0;
    FOR_EACH_POINTER (const Wait, wait, waits)
        polled_count += wait->end_ns - wait->start_ns > wait->last_sleep_ns;
    if (polled_count < FEWEST_POLLS || 2 * polled_count < waits->len)
        return;
    int waker = NO_ACTOR;
    Tally best = {0};
    FOR_EACH (const Actor, other, workload->actors) {
        if ((int)other_index == waiter || other->is_queue ||
            other->run_ns < workload->length_ns / 20)
            continue;
        Tally tally = tally_against(waits, other);
        if (tally.finished_count + tally.worked_count > best.finished_count + best.worked_count) {
            best = tally;
            waker = (int)other_index;
        }
    }
    if (2 * best.worked_count <= waits->len)
        return;
    bool is_sure = 10 * best.finished_count >= 7 * waits->len;
    FOR_EACH_POINTER (Wait, wait, waits) {
        const Actor *other = workload_actor(workload, waker);
        if (wait->end_ns < other->start_ns || wait->start_ns > other->end_ns)
            continue;
        wait->waker = waker;
        wait->may_be_timed = !is_sure;
        wait_set_rule(wait, WAIT_UNTIL_WAKE, is_sure ? IN_ALL : IN_LIKELY | IN_LOOSE);
    }
}

void workload_find_polls(Workload *workload)
{
    g_autoptr(GPtrArray) deeds = find_deeds(workload);
    FOR_EACH (Actor, actor, workload->actors)
        merge_polls(actor, deeds->pdata[actor_index]);
    FOR_EACH (Actor, actor, workload->actors) {
        g_autoptr(GHashTable) places = id_map_new((GDestroyNotify)g_ptr_array_unref);
        FOR_EACH (Wait, wait, actor->waits) {
            void *key = id_key(wait->path, wait->reason);
            if (wait->waker_kind != WAKER_TIMER)
                continue;
            if (!g_hash_table_contains(places, key))
                g_hash_table_insert(places, key, g_ptr_array_new());
            g_ptr_array_add(g_hash_table_lookup(places, key), wait);
        }
        FOR_EACH_VALUE (GPtrArray, waits, places)
            find_waker(workload, (int)actor_index, waits);
    }
}

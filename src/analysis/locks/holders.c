/* With --locks, the holds are recorded. Without, they follow from the waits: a thread that sleeps
 * on a lock has marked it as contended, so the holder's unlock must wake someone. From any thread's
 * falling asleep until the next wake, the lock therefore has one holder. */
#include "analysis/locks/holders.h"

#include "base/duration.h"
#include "base/each.h"

/* A hold ends as its unlock begins, and the wake follows within this time. */
#define UNLOCK_NS (200 * MICROSECOND_NS)

typedef struct Cover {
    GArray *holders;
    int64_t from_ns; /* what lies before is covered */
    int64_t to_ns;
} Cover;

static void cover_until(Cover *cover, int64_t end_ns, int64_t thread_id, int64_t stack_id)
{
    end_ns = MIN(end_ns, cover->to_ns);
    if (end_ns <= cover->from_ns)
        return;
    LockHolder holder = {{thread_id, cover->from_ns, end_ns - cover->from_ns}, stack_id};
    g_array_append_val(cover->holders, holder);
    cover->from_ns = end_ns;
}

static void add_holder(Cover *cover, int64_t start_ns, int64_t end_ns, int64_t thread_id,
                       int64_t stack_id)
{
    cover_until(cover, start_ns, 0, 0);
    cover_until(cover, end_ns, thread_id, stack_id);
}

static Scan *scan_lock(Capture *capture, StreamKind kind, const ThreadStateRow *wait)
{
    Selection selection =
        selection_of_lane(kind, &wait->lock_id, wait->span.start_ns, span_end_ns(&wait->span));
    return scan_new(capture, &selection);
}

static void add_recorded(Cover *cover, Capture *capture, const ThreadStateRow *wait)
{
    g_autoptr(Scan) scan = scan_lock(capture, STREAM_LOCK_HOLDS, wait);
    for (const LockHoldRow *hold; (hold = scan_next(scan));) {
        int64_t end_ns = span_end_ns(&hold->span);
        if (hold->thread_id == wait->waker_thread_id && cover->to_ns - end_ns < UNLOCK_NS)
            end_ns = cover->to_ns;
        if (hold->thread_id != wait->span.lane)
            add_holder(cover, hold->span.start_ns, end_ns, hold->thread_id, hold->stack_id);
    }
}

/* A thread's falling asleep on the lock, or its being woken. */
typedef struct Sighting {
    int64_t time_ns;
    int64_t holder_id; /* that the lock named, or 0; or the waker */
    int64_t woken_id;  /* 0 unless it is a wake */
    int64_t stack_id;  /* the waker's */
} Sighting;

static int compare_sightings(const void *first, const void *second)
{
    return COMPARE(((const Sighting *)first)->time_ns, ((const Sighting *)second)->time_ns);
}

static GArray *sightings_new(Capture *capture, const ThreadStateRow *wait)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Sighting));
    g_autoptr(Scan) scan = scan_lock(capture, STREAM_LOCK_WAITS, wait);
    for (const LockWaitRow *row; (row = scan_next(scan));) {
        Sighting sleep = {row->span.start_ns, row->holder_thread_id, 0, 0};
        Sighting wake = {span_end_ns(&row->span), row->waker_thread_id, row->thread_id,
                         row->waker_stack_id};
        if (row->source != LOCK_WAIT_OF_FUTEX)
            continue;
        if (sleep.time_ns >= wait->span.start_ns)
            g_array_append_val(all, sleep);
        if (wake.holder_id && wake.time_ns <= span_end_ns(&wait->span))
            g_array_append_val(all, wake);
    }
    g_array_sort(all, compare_sightings);
    return all;
}

/* When a thread that was woken got a core, and with it the lock. */
static int64_t first_run_ns(Capture *capture, const Sighting *wake, int64_t limit_ns)
{
    Selection selection =
        selection_of_lane(STREAM_THREAD_STATES, &wake->woken_id, wake->time_ns, limit_ns);
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    for (const ThreadStateRow *row; (row = scan_next(scan));) {
        if (row->state == THREAD_RUNNING && row->span.start_ns >= wake->time_ns)
            return row->span.start_ns;
    }
    return limit_ns;
}

static void add_inferred(Cover *cover, Capture *capture, const ThreadStateRow *wait)
{
    bool has_one_holder = wait->lock_kind != LOCK_RWLOCK;
    g_autoptr(GArray) all = sightings_new(capture, wait);
    Sighting held = {0}, last_wake = {0};
    FOR_EACH (const Sighting, seen, all) {
        if (!seen->woken_id) {
            bool is_same = held.holder_id ? !seen->holder_id || seen->holder_id == held.holder_id
                                          : has_one_holder;
            held.time_ns = held.time_ns && is_same ? held.time_ns : seen->time_ns;
            held.holder_id = seen->holder_id ?: held.holder_id;
            continue;
        }
        bool held_it = held.holder_id ? held.holder_id == seen->holder_id : has_one_holder;
        int64_t since_ns = held.time_ns && held_it ? held.time_ns : seen->time_ns;
        /* The thread that was woken last has not slept on the lock again, so it got the lock. */
        if (has_one_holder && last_wake.woken_id == seen->holder_id)
            since_ns = first_run_ns(capture, &last_wake, since_ns);
        add_holder(cover, since_ns, seen->time_ns, seen->holder_id, seen->stack_id);
        held = (Sighting){0};
        last_wake = *seen;
    }
    /* The wait timed out, or never ended. */
    if (held.holder_id && !wait->waker_thread_id)
        add_holder(cover, held.time_ns, cover->to_ns, held.holder_id, 0);
}

GArray *lock_holders_new(Capture *capture, const ThreadStateRow *wait)
{
    Cover cover = {g_array_new(FALSE, FALSE, sizeof(LockHolder)), wait->span.start_ns,
                   span_end_ns(&wait->span)};
    if (wait->lock_id && has_exact_holds(capture))
        add_recorded(&cover, capture, wait);
    if (wait->lock_id && cover.holders->len == 0)
        add_inferred(&cover, capture, wait);
    cover_until(&cover, cover.to_ns, 0, 0);
    return cover.holders;
}

ThreadStateRow lock_wait_as_state(Capture *capture, const LockWaitRow *wait)
{
    return (ThreadStateRow){.span = {wait->thread_id, wait->span.start_ns, wait->span.duration_ns},
                            .state = THREAD_WAITING,
                            .cpu = -1,
                            .stack_id = wait->stack_id,
                            .waker_thread_id = wait->waker_thread_id,
                            .truncated = wait->truncated,
                            .lock_kind = capture_lock(capture, wait->span.lane)->kind,
                            .lock_id = wait->span.lane,
                            .holder_thread_id = wait->holder_thread_id};
}

GArray *lock_spins_new(Capture *capture, const Span *span)
{
    GArray *spins = g_array_new(FALSE, FALSE, sizeof(ThreadStateRow));
    Selection selection = {STREAM_LOCK_WAITS, span->start_ns, .to_ns = span_end_ns(span)};
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    for (const LockWaitRow *row; (row = scan_next(scan));) {
        if (row->thread_id != span->lane)
            continue;
        ThreadStateRow spin = lock_wait_as_state(capture, row);
        if (spin.lock_kind == LOCK_SPIN)
            g_array_append_val(spins, spin);
    }
    return spins;
}

#include "record/calls/permits.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/clock.h"
#include "base/duration.h"
#include "instrument/patch/watchdog.h"
#include "record/calls/huge_pages.h"

/* The title waits no longer than this for a recorder that is stopped. */
#define PATIENCE_NS (1500 * MILLISECOND_NS)

/* A reader that has not come round for this long is taken to be stopped too. */
#define STALL_LIMIT_NS (10 * SECOND_NS)

/* After a gap of the first length, the watchdog has the second to tell a stop from starvation. */
#define STOP_LEAST_NS (700 * MILLISECOND_NS)
#define WATCHDOG_VERDICT_NS (200 * MILLISECOND_NS)

/* Requests come in bursts, so for a while after one they are looked for more often. */
#define BURST_NS (200 * MILLISECOND_NS)
#define BURST_REST_US 250
#define QUIET_REST_US 10000

#define COARSE_STEP_US 1000

struct Permits {
    HooksMemory *memory;
    GThread *thread;
    GMutex lock;
    GCond ending;
    bool is_ending;
    /* The reader's thread writes these three atomically. */
    int64_t progress_ns;
    uint64_t patience_ticks;
    pid_t tids[PROBE_THREAD_SLOT_LIMIT];
};

static ProbeRefusal judge(const HooksMemory *memory, pid_t tid, uint64_t wanted_bytes)
{
    if (wanted_bytes && !hooks_memory_fits(tid, wanted_bytes))
        return PROBE_REFUSAL_ADDRESS_SPACE;
    bool is_sandboxed = hooks_sandbox_level(tid) > memory->sandbox_level;
    return is_sandboxed ? PROBE_REFUSAL_SANDBOX : PROBE_REFUSAL_NONE;
}

static bool move_request(ProbeThreadSlot *thread_slot, uint32_t request, uint32_t phase)
{
    return __atomic_compare_exchange_n(&thread_slot->request, &request,
                                       (request & ~PROBE_REQUEST_PHASES) | phase, false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* Returns false if the reader has yet to meet the thread. One that may not sleep spins on. */
static bool answer(Permits *permits, uint32_t thread_slot_index)
{
    ProbeMemory *shared = permits->memory->shared;
    ProbeThreadSlot *thread_slot = &shared->thread_slots[thread_slot_index];
    uint32_t request = SHARED(thread_slot->request);
    if ((request & PROBE_REQUEST_PHASES) != PROBE_REQUEST_ASKED)
        return true;
    pid_t tid = SHARED(permits->tids[thread_slot_index]);
    if (!tid)
        return false;
    uint64_t wanted_bytes = SHARED(thread_slot->wanted_bytes);
    ProbeRefusal refusal = judge(permits->memory, tid, wanted_bytes);
    if (refusal && wanted_bytes)
        __atomic_store_n(&shared->refusal, refusal, __ATOMIC_RELEASE);
    if (!refusal || wanted_bytes)
        move_request(thread_slot, request, refusal ? 0 : PROBE_REQUEST_GRANTED);
    return true;
}

static bool answer_all(Permits *permits)
{
    uint32_t last_thread_slot =
        SHARED(permits->memory->shared->last_thread_slot) % PROBE_THREAD_SLOT_LIMIT;
    bool is_done = true;
    for (uint32_t index = PROBE_FIRST_THREAD_SLOT; index <= last_thread_slot; index++)
        is_done &= answer(permits, index);
    return is_done;
}

static void extend_deadline(Permits *permits, int64_t now_ns)
{
    const HooksMemory *memory = permits->memory;
    uint64_t ticks = memory->clock_kind == TITLE_CLOCK_TSC ? counter_ticks() : (uint64_t)now_ns;
    if (now_ns - SHARED(permits->progress_ns) < STALL_LIMIT_NS)
        __atomic_store_n(&memory->shared->deadline_ticks, ticks + SHARED(permits->patience_ticks),
                         __ATOMIC_RELEASE);
}

/* Returns false at the end. */
static bool rest(Permits *permits, int64_t duration_us)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&permits->lock);
    if (!permits->is_ending)
        g_cond_wait_until(&permits->ending, &permits->lock, g_get_monotonic_time() + duration_us);
    return !permits->is_ending;
}

static void *serve(void *context)
{
    Permits *permits = context;
    uint32_t answered_count = 0;
    HugePages huge_pages = {0};
    int64_t now_ns = 0;
    int64_t resumed_ns = 0;
    int64_t quiet_rest_us = QUIET_REST_US;
    for (int64_t burst_end_ns = 0;
         rest(permits, now_ns < burst_end_ns ? BURST_REST_US : quiet_rest_us);) {
        int64_t before_ns = now_ns;
        now_ns = clock_now_ns();
        if (SHARED(permits->memory->spares_brief_calls)) {
            hooks_memory_advance_coarse_time(permits->memory);
            quiet_rest_us = COARSE_STEP_US;
        }
        /* A stopped recorder that its watchdog has continued is about to stop again. */
        if (before_ns && now_ns - before_ns > STOP_LEAST_NS)
            resumed_ns = now_ns;
        if (now_ns - resumed_ns > WATCHDOG_VERDICT_NS && !watchdog_is_stop_due())
            extend_deadline(permits, now_ns);
        huge_pages_extend(&huge_pages, permits->memory);
        uint32_t count = SHARED(permits->memory->shared->request_count);
        if (count == answered_count)
            continue;
        burst_end_ns = now_ns + BURST_NS;
        if (answer_all(permits))
            answered_count = count;
    }
    return NULL;
}

Permits *permits_new(HooksMemory *memory)
{
    Permits *permits = g_new0(Permits, 1);
    permits->memory = memory;
    g_mutex_init(&permits->lock);
    g_cond_init(&permits->ending);
    permits_note_progress(permits, 1);
    permits->thread = g_thread_new("permits", serve, permits);
    return permits;
}

void permits_free(Permits *permits)
{
    g_mutex_lock(&permits->lock);
    permits->is_ending = true;
    g_cond_signal(&permits->ending);
    g_mutex_unlock(&permits->lock);
    g_thread_join(permits->thread);
    g_mutex_clear(&permits->lock);
    g_cond_clear(&permits->ending);
    g_free(permits);
}

void permits_note_progress(Permits *permits, double tick_ns)
{
    __atomic_store_n(&permits->patience_ticks, (uint64_t)((double)PATIENCE_NS / tick_ns),
                     __ATOMIC_RELEASE);
    __atomic_store_n(&permits->progress_ns, clock_now_ns(), __ATOMIC_RELEASE);
}

void permits_set_thread(Permits *permits, uint32_t thread_slot_index, pid_t tid)
{
    __atomic_store_n(&permits->tids[thread_slot_index], tid, __ATOMIC_RELEASE);
}

void permits_wake(Permits *permits, uint32_t thread_slot_index)
{
    ProbeThreadSlot *thread_slot = &permits->memory->shared->thread_slots[thread_slot_index];
    uint32_t request = SHARED(thread_slot->request);
    uint32_t phase = request & PROBE_REQUEST_PHASES;
    if (phase && !SHARED(thread_slot->wanted_bytes) && move_request(thread_slot, request, 0) &&
        phase == PROBE_REQUEST_GRANTED)
        syscall(SYS_futex, &thread_slot->request, FUTEX_WAKE, 1);
}

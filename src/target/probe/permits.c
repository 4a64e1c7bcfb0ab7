/* Keeps the probe's system calls away from seccomp filters. Timing a call needs none. To grow a
 * pool or to sleep, a thread first spins until the recorder has seen in /proc that it has no new
 * filter. Counters cannot wait for that, and rely on the hooks in libc that see a filter go in. */
#include <time.h>

#include "target/probe/steps.h"

#define NAP_NS 100000000

/* About a second. It serves until the recorder sets a deadline of its own. */
#define FIRST_PATIENCE_TICKS (UINT64_C(3) << 29)

bool system_calls_begin(void)
{
    __atomic_fetch_add(&probe_live.caller_count, 1, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&probe_live.memory->is_sandboxed, __ATOMIC_SEQ_CST))
        return true;
    system_calls_end();
    return false;
}

void system_calls_end(void)
{
    __atomic_fetch_sub(&probe_live.caller_count, 1, __ATOMIC_RELEASE);
}

void system_calls_forbid(void)
{
    if (__atomic_exchange_n(&probe_live.memory->is_sandboxed, true, __ATOMIC_SEQ_CST))
        return;
    /* The filter may be for all threads. One that a handler has jumped out of never ends. */
    uint64_t until_ticks = clock_ticks() + FIRST_PATIENCE_TICKS;
    while (LOAD(probe_live.caller_count) && clock_ticks() < until_ticks)
        SPIN_PAUSE();
    counters_close_descriptors();
}

static bool recorder_is_awaited(void)
{
    ProbeMemory *memory = probe_live.memory;
    uint64_t none = 0;
    if (!LOAD(memory->deadline_ticks))
        __atomic_compare_exchange_n(&memory->deadline_ticks, &none,
                                    clock_ticks() + FIRST_PATIENCE_TICKS, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
    return capture_is_on() && clock_ticks() < LOAD(memory->deadline_ticks);
}

/* Returns the request once it is granted; or 0 if the recorder has dropped it or is silent. */
static uint32_t ask(ProbeThreadSlot *thread_slot, uint64_t wanted_bytes)
{
    uint32_t serial = (LOAD(thread_slot->request) | PROBE_REQUEST_PHASES) + 1;
    STORE(thread_slot->request, serial);
    STORE(thread_slot->wanted_bytes, wanted_bytes);
    STORE(thread_slot->request, serial | PROBE_REQUEST_ASKED);
    __atomic_fetch_add(&probe_live.memory->request_count, 1, __ATOMIC_RELEASE);
    while (LOAD(thread_slot->request) == (serial | PROBE_REQUEST_ASKED) && recorder_is_awaited())
        SPIN_PAUSE();
    uint32_t granted = serial | PROBE_REQUEST_GRANTED;
    return LOAD(thread_slot->request) == granted ? granted : 0;
}

bool permit_growth(ProbeThreadSlot *thread_slot, uint64_t size_bytes)
{
    while (!LOAD(probe_live.memory->refusal) && recorder_is_awaited()) {
        if (ask(thread_slot, size_bytes))
            return true;
    }
    return false;
}

bool await_recorder(ProbeThreadSlot *thread_slot)
{
    if (!LOAD(probe_live.memory->waits) || !recorder_is_awaited())
        return false;
    uint32_t granted = ask(thread_slot, 0);
    if (granted && system_calls_begin()) {
        struct timespec nap = {.tv_nsec = NAP_NS};
        SYSTEM_CALL(futex, (long)&thread_slot->request, FUTEX_WAIT, granted, (long)&nap);
        system_calls_end();
    }
    return true;
}

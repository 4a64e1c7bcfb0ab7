/* Measures what a hook costs, by taking the real paths with hook 0 on a thread slot that nobody
 * reads. */
#include "target/probe/steps.h"

#define MEASURED_CALLS 100
#define MEASURED_ROUNDS 20

/* A call is brief if it takes less than this many hooks, or up to twice that. */
#define BRIEF_IN_HOOKS 6

ProbeHook probe_measured_hook;

static __attribute__((noinline)) int64_t time_calls(const ProbeThreadSlot *thread_slot,
                                                    void (*function)(void))
{
    int64_t start_ticks = (int64_t)clock_ticks() - thread_slot->paused_ticks;
    for (int left = MEASURED_CALLS; left > 0; left--) {
        OPAQUE(function);
        function();
    }
    return (int64_t)clock_ticks() - thread_slot->paused_ticks - start_ticks;
}

/* What a counter gains from one reading to the next with only the probe between them, on average
 * in the best round. */
static void note_counter_cost(const ProbeThreadSlot *thread_slot, uint32_t counter, uint32_t *least)
{
    uint64_t base = 0, gain = 0, count = 0;
    for (uint64_t position = thread_slot->tail; position < thread_slot->head; position++) {
        uint64_t record = *ring_word(position);
        if ((record & PROBE_NUMBER_MASK) != counter)
            continue;
        if (probe_record_kind(record) == PROBE_REBASE)
            base = record;
        if (probe_record_kind(record) != PROBE_CHARGE || !base)
            continue;
        gain += probe_record_ticks_after(record, base >> PROBE_TICKS_SHIFT);
        count++;
    }
    if (count && gain / count < *least)
        *least = gain / count;
}

/* The time between the entries and exits that the thread slot has recorded since this was last
 * asked. */
static int64_t take_inner_ticks(ProbeMemory *memory, ProbeThreadSlot *thread_slot)
{
    int64_t ticks =
        __atomic_exchange_n(&memory->nodes[probe_thread.calls[1].node].ticks, 0, __ATOMIC_RELAXED);
    for (uint64_t entry = 0; thread_slot->tail < thread_slot->head; thread_slot->tail++) {
        uint64_t record = *ring_word(thread_slot->tail);
        if (probe_record_kind(record) == PROBE_ENTER)
            entry = record;
        if (probe_record_kind(record) == PROBE_PAUSE && entry)
            ticks -= probe_pause_ticks(record & PROBE_NUMBER_MASK);
        if (probe_record_kind(record) == PROBE_EXIT) {
            ticks += probe_record_ticks_after(record, entry >> PROBE_TICKS_SHIFT);
            entry = 0;
        }
    }
    return ticks;
}

void cost_measure(ProbeMemory *memory)
{
    ProbeThreadSlot *thread_slot = &memory->thread_slots[PROBE_MEASURING_THREAD_SLOT];
    probe_measured_hook.body = (uint64_t)probe_return;
    ProbeThread own = probe_thread;
    probe_thread.capture_number = UINT64_MAX;
    probe_thread.moving_frame = probe_thread.settling_frame = 0;
    thread_slot_take_up(thread_slot);
    int64_t bare_ticks = INT64_MAX;
    int64_t hooked_ticks = INT64_MAX;
    int64_t inner_ticks = 0;
    uint32_t counter_count = memory->counter_count % (PROBE_COUNTER_LIMIT + 1);
    for (uint32_t counter = 0; counter < counter_count; counter++)
        memory->counter_costs[counter] = UINT32_MAX;
    for (int round = 0; round < MEASURED_ROUNDS; round++) {
        int64_t ticks = time_calls(thread_slot, probe_return);
        bare_ticks = ticks < bare_ticks ? ticks : bare_ticks;
        ticks = time_calls(thread_slot, probe_measured);
        for (uint32_t counter = 0; counter < counter_count; counter++)
            note_counter_cost(thread_slot, counter, &memory->counter_costs[counter]);
        int64_t inside_ticks = take_inner_ticks(memory, thread_slot);
        if (ticks < hooked_ticks) {
            hooked_ticks = ticks;
            inner_ticks = inside_ticks;
        }
    }
    memory->cost_milliticks = (hooked_ticks - bare_ticks) * 1000 / MEASURED_CALLS;
    memory->inner_cost_milliticks = inner_ticks * 1000 / MEASURED_CALLS;
    memory->brief_shift = 64 - __builtin_clzll(BRIEF_IN_HOOKS * hooked_ticks / MEASURED_CALLS | 1);
    counters_close(thread_slot);
    probe_thread = own;
}

/* The steps that the fast and the slow paths both take. */
#pragma once

#include "arch/clock.h"
#include "target/probe/state.h"

#define LANDING_TRIES 24

/* A tail call is nested in its caller, up to this many calls on one slot. Further ones take turns.
 */
#define TAIL_CALL_LIMIT 4

INLINE uint64_t landing_origin(void)
{
    return (uint64_t)probe_exit - PROBE_LANDING_BYTES;
}

INLINE bool is_landing(uint64_t address)
{
    return address - (uint64_t)probe_landings < PROBE_LANDING_HOMES * PROBE_LANDING_BYTES;
}

/* Neighbouring calls get neighbouring landings. */
INLINE uint32_t landing_choice(uint64_t return_address, unsigned attempt)
{
    return ((return_address >> 2) + attempt * 0x9e37) % PROBE_LANDING_HOMES + PROBE_LANDING_FIRST;
}

/* The slot gets what the landing's call will put there, so that it can be unwound before, too. */
INLINE void landing_take(Passage *passage, uint32_t number)
{
    passage->landing = landing_origin() - (uint64_t)number * PROBE_LANDING_BYTES;
    passage->return_address = passage->landing + PROBE_LANDING_CALL_BYTES;
}

INLINE bool node_is_for(const ProbeNode *node, uint32_t parent, uint32_t number, uint16_t cpu)
{
    return !UNLIKELY(node->parent != parent || node->number != number || node->cpu != cpu);
}

INLINE uint32_t tree_find(ProbeMemory *memory, uint32_t parent, uint32_t number, uint16_t cpu)
{
    uint32_t index = LOAD(memory->buckets[probe_bucket_of(parent, number, cpu)]);
    for (const ProbeNode *node; index; index = node->next) {
        node = &memory->nodes[index];
        SETTLE(node);
        if (node_is_for(node, parent, number, cpu))
            break;
    }
    return index;
}

INLINE bool call_is_timed(const ProbeCall *call)
{
    return LOAD(call->timing) < PROBE_COARSE_STEP;
}

INLINE void node_count_timed_call(ProbeNode *node)
{
    node->timed_calls += node->timed_calls != UINT32_MAX;
}

/* A node's excess falls by one with each brief call; but above the first of these, only once in so
 * many. A path that has had a slow call is thus timed for long enough to catch the next. */
#define LASTING_EXCESS 240
#define LASTING_CALLS 4096

/* Adds a call that has ended to its node. Its bar is counted by the node's next call: a store whose
 * address depends on the clock would hold up every load after it, for a seventh of a hook's cost.
 */
INLINE void tree_add_time(ProbeMemory *memory, const ProbeCall *call, int64_t ticks)
{
    ProbeNode *node = &memory->nodes[call->node];
    SETTLE(node);
    if (UNLIKELY(ticks < 0)) {
        in_order(); /* a branch, which unlike a conditional move does not delay what follows */
        ticks = 0;
    }
    ADD_TO(node->ticks, ticks);
    ADD_TO(memory->words[node->histogram + node->owed_bar], 1);
    node->owed_bar = probe_bar_of(ticks) & call->timing;
    if (UNLIKELY(ticks > node->longest && probe_pack_ticks(ticks) > node->longest))
        node->longest = probe_pack_ticks(ticks);
    uint64_t excess = node->excess + ((uint64_t)ticks >> memory->brief_shift % 64);
    if (UNLIKELY(excess)) {
        bool falls = excess <= LASTING_EXCESS || node->timed_calls % LASTING_CALLS == 0;
        node->excess = excess <= UINT8_MAX ? excess - falls : UINT8_MAX;
    }
    if (UNLIKELY(node->cpu == PROBE_STRAY_CPU))
        ADD_TO(memory->nodes[call[-1].node].stray_ticks, ticks);
}

INLINE uint64_t *ring_word(uint64_t position)
{
    return LOAD(probe_thread.ring) + (position & probe_thread.ring_mask);
}

/* Appends a record, with the time from `clock`, or with NULL as it is. The word is written first
 * and the head moved after, so the recorder never meets a hole. If a signal handler has appended
 * meanwhile, one of the exchanges fails; so the records' order is that of their times. */
INLINE void stream_append(ProbeThreadSlot *thread_slot, uint64_t record, uint64_t (*clock)(void))
{
    for (;;) {
        uint64_t head = LOAD(thread_slot->head);
        uint64_t *word = ring_word(head);
        uint64_t stale = LOAD(*word);
        uint64_t stamped = clock ? clock() << PROBE_TICKS_SHIFT | record : record;
        if (!UNLIKELY(LOAD(thread_slot->head) != head || !exchange_if(word, stale, stamped) ||
                      !exchange_if(&thread_slot->head, head, head + 1)))
            return;
    }
}

INLINE uint32_t record_of(ProbeKind kind, uint32_t number)
{
    return kind << PROBE_KIND_SHIFT | number;
}

/* A place is taken first and gets its slot last, and is given up the other way round. A signal
 * handler thus pushes above it, and knows when it is not whole. */
INLINE ProbeCall *call_reserve(ProbeThreadSlot *thread_slot, ProbeCall *caller, uint32_t depth,
                               uint32_t number)
{
    STORE(thread_slot->depth, depth + 1);
    in_order();
    caller[1].number = number;
    return caller + 1;
}

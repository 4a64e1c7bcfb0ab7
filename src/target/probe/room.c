/* A thread's list of open calls and its ring. Each starts small, and moves to a larger block of
 * its pool when it is full. The old block is never used again, so late writes to it do no harm. */
#include "target/probe/steps.h"

#define FIRST_CALL_COUNT 16
#define FIRST_RING_WORDS 512
#define GROWTH_FACTOR 4

/* The ring keeps room for the exit of every open call, and beyond that for some other records. */
#define SPARE_WORDS INT64_C(64)

/* A ring starts at a multiple of the step, which need not be at the start of a page. */
#define TOUCH_WORDS 4096
#define TOUCH_STEP_WORDS 64

static void use_calls(ProbeThreadSlot *thread_slot, ProbeBlock block)
{
    STORE(probe_thread.calls, &probe_live.memory->calls[block.first]);
    STORE(probe_thread.depth_limit, block.count - 1);
    __atomic_store(&thread_slot->calls, &block, __ATOMIC_RELEASE);
}

/* A smaller mask comes first and a larger one last, so that any mixture stays inside the pool. */
static void use_ring(ProbeThreadSlot *thread_slot, ProbeBlock block)
{
    STORE(probe_thread.ring_mask, 0);
    STORE(probe_thread.ring, &probe_live.memory->words[block.first]);
    STORE(probe_thread.ring_mask, block.count - 1);
    probe_thread.touched_until = LOAD(thread_slot->head);
    probe_thread.first_lap_end = LOAD(thread_slot->tail) + block.count;
    __atomic_store(&thread_slot->ring, &block, __ATOMIC_RELEASE);
}

static bool take_first(ProbeThreadSlot *thread_slot, ProbeBlock *place, ProbePool pool,
                       uint32_t count)
{
    ProbeBlock block = probe_block_load(place);
    if (!block.first && (block.first = pool_take(thread_slot, pool, count, false)))
        block.count = count;
    __atomic_store(place, &block, __ATOMIC_RELEASE);
    return block.first;
}

bool room_take(ProbeThreadSlot *thread_slot, ProbeForm form)
{
    if (!take_first(thread_slot, &thread_slot->calls, PROBE_CALLS, FIRST_CALL_COUNT))
        return false;
    /* The thread slot's last thread may have died inside calls. */
    ProbeBlock block = probe_block_load(&thread_slot->calls);
    ProbeCall *calls = &probe_live.memory->calls[block.first];
    for (uint32_t depth = 1; depth < block.count && calls[depth].slot; depth++)
        calls[depth].slot = 0;
    calls->slot = 1;
    calls->node = calls->home = thread_slot->root;
    return form != PROBE_STREAMS ||
           take_first(thread_slot, &thread_slot->ring, PROBE_WORDS, FIRST_RING_WORDS);
}

void room_use(ProbeThreadSlot *thread_slot)
{
    ProbeBlock calls = probe_block_load(&thread_slot->calls);
    ProbeBlock ring = probe_block_load(&thread_slot->ring);
    use_calls(thread_slot, calls.first ? calls : (ProbeBlock){1, 1});
    use_ring(thread_slot, ring.first ? ring : (ProbeBlock){0, 1});
}

static bool grow_calls(ProbeThreadSlot *thread_slot, uint32_t depth_limit)
{
    uint32_t count = (depth_limit + 1) * GROWTH_FACTOR;
    count = count <= PROBE_DEPTH_LIMIT ? count : PROBE_DEPTH_LIMIT + 1;
    ProbeBlock block = {pool_take(thread_slot, PROBE_CALLS, count, true), count};
    if (!block.first)
        return false;
    ProbeCall *calls = &probe_live.memory->calls[block.first];
    touch_all(calls, (depth_limit + 1) * sizeof *calls);
    section_begin(&probe_thread.moving_frame);
    /* A signal handler may have been first. */
    if (probe_thread.depth_limit == depth_limit) {
        for (uint32_t depth = 0; depth <= depth_limit; depth++) {
            calls[depth] = probe_thread.calls[depth];
            in_order(); /* or the compiler would call memcpy */
        }
        STORE(thread_slot->limit, 0);
        use_calls(thread_slot, block);
    }
    section_end(&probe_thread.moving_frame);
    return true;
}

ProbeLoss calls_make_room(ProbeThreadSlot *thread_slot)
{
    uint32_t depth = LOAD(thread_slot->depth);
    uint32_t depth_limit = LOAD(probe_thread.depth_limit);
    if (depth >= PROBE_DEPTH_LIMIT)
        return PROBE_LOSS_DEPTH;
    if (depth >= depth_limit && !grow_calls(thread_slot, depth_limit))
        return PROBE_LOSS_MEMORY;
    touch(&probe_thread.calls[depth + 1]);
    return PROBE_LOSS_NONE;
}

static int64_t used_words(const ProbeThreadSlot *thread_slot)
{
    return (int64_t)(LOAD(thread_slot->head) - LOAD(thread_slot->tail));
}

/* How full the ring may be when a call begins. */
static int64_t call_room_words(void)
{
    return (int64_t)probe_thread.ring_mask - probe_thread.depth_limit - 2 * SPARE_WORDS;
}

bool ring_has_room_for_notes(const ProbeThreadSlot *thread_slot)
{
    return used_words(thread_slot) < call_room_words() + SPARE_WORDS;
}

/* Returns the position that it came to. */
static uint64_t copy_records(const ProbeThreadSlot *thread_slot, ProbeBlock block,
                             uint64_t position)
{
    uint64_t *ring = &probe_live.memory->words[block.first];
    for (; LOAD(thread_slot->head) - position - 1 < block.count; position++)
        ring[position & (block.count - 1)] = *ring_word(position);
    return position;
}

/* The recorder reads the head and then the block, so either block has all that it looks for. */
static bool grow_ring(ProbeThreadSlot *thread_slot)
{
    uint64_t mask = LOAD(probe_thread.ring_mask);
    uint32_t count = (mask + 1) * GROWTH_FACTOR;
    ProbeBlock block = {pool_take(thread_slot, PROBE_WORDS, count, true), count};
    if (!block.first)
        return false;
    uint64_t position = copy_records(thread_slot, block, LOAD(thread_slot->tail));
    section_begin(&probe_thread.moving_frame);
    STORE(thread_slot->limit, 0);
    /* A signal handler may have been first. */
    if (LOAD(probe_thread.ring_mask) == mask) {
        copy_records(thread_slot, block, position);
        use_ring(thread_slot, block);
    }
    section_end(&probe_thread.moving_frame);
    return true;
}

/* Takes the page faults of a ring's first lap ahead of time. Returns how far it is free of them. */
static uint64_t touch_ring(const ProbeThreadSlot *thread_slot)
{
    ProbeThread *thread = &probe_thread;
    uint64_t head = LOAD(thread_slot->head);
    if (thread->touched_until < thread->first_lap_end &&
        thread->touched_until < head + SPARE_WORDS) {
        for (uint64_t ahead = 0; ahead <= TOUCH_WORDS; ahead += TOUCH_STEP_WORDS)
            touch(ring_word(head + ahead));
        thread->touched_until = head + TOUCH_WORDS;
    }
    return thread->touched_until < thread->first_lap_end ? thread->touched_until : UINT64_MAX;
}

ProbeLoss ring_make_room(ProbeThreadSlot *thread_slot)
{
    while (used_words(thread_slot) >= call_room_words()) {
        bool is_grown = probe_thread.ring_mask + 1 >= PROBE_RING_WORDS;
        if (!is_grown && grow_ring(thread_slot))
            continue;
        if (call_room_words() <= 0 || !await_recorder(thread_slot))
            return is_grown || !LOAD(probe_live.memory->refusal) ? PROBE_LOSS_RING
                                                                 : PROBE_LOSS_MEMORY;
    }
    uint64_t touched_until = touch_ring(thread_slot);
    uint64_t limit = LOAD(thread_slot->tail) + call_room_words();
    thread_slot->limit = touched_until < limit ? touched_until : limit;
    return PROBE_LOSS_NONE;
}

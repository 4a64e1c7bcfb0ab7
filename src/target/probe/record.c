/* Records calls and pauses for the slow paths, in whichever form the capture has. */
#include "target/probe/steps.h"

static bool may_note(const Pause *pause)
{
    return pause->form == PROBE_STREAMS && ring_has_room_for_notes(pause->thread_slot);
}

static void note_counters(const Pause *pause, ProbeKind kind)
{
    CounterValues counts;
    if (!probe_live.memory->counter_count || !may_note(pause) ||
        !counters_read(pause->thread_slot, &counts))
        return;
    for (uint32_t index = 0; index < counts.count; index++)
        stream_append(pause->thread_slot,
                      counts.values[index] << PROBE_TICKS_SHIFT | record_of(kind, index), NULL);
}

void note_fiber(const Pause *pause, uint64_t slot)
{
    if (may_note(pause))
        stream_append(pause->thread_slot,
                      slot / 8 << PROBE_TICKS_SHIFT | record_of(PROBE_REBASE, PROBE_FIBER), NULL);
}

static int64_t own_ticks(const ProbeThreadSlot *thread_slot)
{
    return (int64_t)clock_ticks() - LOAD(thread_slot->paused_ticks);
}

/* Whatever is unusual may show that the calls which are only being counted are not brief after all.
 * They are timed from here on, with what the coarse time tells of their past, and the next call on
 * each of their paths is judged anew. */
static void time_open_calls(const Pause *pause, uint64_t ticks)
{
    ProbeMemory *memory = probe_live.memory;
    for (uint32_t depth = LOAD(pause->thread_slot->depth); depth > 0; depth--) {
        ProbeCall *call = &LOAD(probe_thread.calls)[depth];
        uint32_t timing = LOAD(call->timing);
        if (!call->slot)
            continue;
        if (timing < PROBE_COARSE_STEP)
            break;
        call->start_ticks = pause->since_ticks - (int64_t)probe_ticks_since(memory, timing, ticks);
        /* A signal handler may have begun to time this call meanwhile. */
        if (!__atomic_compare_exchange_n(&call->timing, &timing, PROBE_WHOLE_CALL, false,
                                         __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            break;
        fast_expect_counted_calls();
        memory->nodes[call->node].untimed_left = 0;
        node_count_timed_call(&memory->nodes[call->node]);
    }
}

Pause pause_begin(ProbeThreadSlot *thread_slot, ProbeForm form)
{
    uint64_t ticks = clock_ticks();
    Pause pause = {thread_slot, form, (int64_t)ticks - LOAD(thread_slot->paused_ticks)};
    if (form == PROBE_TREE)
        time_open_calls(&pause, ticks);
    if (probe_live.memory->counter_count) {
        note_counters(&pause, PROBE_CHARGE);
        ring_make_room(thread_slot);
    }
    return pause;
}

void pause_lap(Pause *pause)
{
    int64_t ticks = own_ticks(pause->thread_slot) - pause->since_ticks;
    if (ticks <= 0)
        return;
    uint32_t number = probe_pause_number(ticks);
    ADD_TO(pause->thread_slot->paused_ticks,
           pause->form == PROBE_TREE ? ticks : probe_pause_ticks(number));
    if (may_note(pause))
        stream_append(pause->thread_slot, record_of(PROBE_PAUSE, number), clock_ticks);
}

void pause_end(Pause *pause)
{
    note_counters(pause, PROBE_REBASE);
    pause_lap(pause);
}

ProbeCall *call_innermost(const ProbeThreadSlot *thread_slot)
{
    ProbeCall *calls = LOAD(probe_thread.calls);
    uint32_t depth = LOAD(thread_slot->depth);
    while (depth > 0 && !calls[depth].slot)
        depth--;
    return &calls[depth];
}

ProbeLoss call_prepare(const Pause *pause, uint32_t number, ProbeCall *call)
{
    ProbeThreadSlot *thread_slot = pause->thread_slot;
    ProbeLoss loss = calls_make_room(thread_slot);
    if (loss)
        return loss;
    call->number = number;
    if (pause->form == PROBE_TREE) {
        call->node = tree_find_or_add(thread_slot, call_innermost(thread_slot), number,
                                      LOAD(*probe_thread.cpu_address));
        return call->node ? PROBE_LOSS_NONE : PROBE_LOSS_MEMORY;
    }
    if ((loss = ring_make_room(thread_slot)))
        return loss;
    uint32_t cpu = LOAD(*probe_thread.cpu_address);
    if (cpu != thread_slot->cpu) {
        thread_slot->cpu = cpu;
        stream_append(thread_slot, record_of(PROBE_CPU, cpu & PROBE_NUMBER_MASK), clock_ticks);
    }
    return PROBE_LOSS_NONE;
}

FAST_CODE void call_open(const Pause *pause, const ProbeCall *call, ProbeKind kind)
{
    ProbeThreadSlot *thread_slot = pause->thread_slot;
    uint32_t depth = LOAD(thread_slot->depth);
    if (depth >= probe_thread.depth_limit)
        return;
    ProbeCall *opened = call_reserve(thread_slot, &probe_thread.calls[depth], depth, call->number);
    if (pause->form == PROBE_TREE) {
        ProbeNode *node = &probe_live.memory->nodes[call->node];
        opened->node = call->node;
        opened->home = node->home;
        opened->timing = kind == PROBE_ENTER ? PROBE_WHOLE_CALL : PROBE_CUT_CALL;
        if (kind == PROBE_ENTER) {
            ADD_TO(node->calls, 1);
            node_count_timed_call(node);
        }
        opened->start_ticks = own_ticks(thread_slot);
    } else {
        stream_append(thread_slot, record_of(kind, call->number), clock_ticks);
    }
    STORE(opened->slot, call->slot);
}

static uint32_t count_whole_calls(uint32_t depth)
{
    uint32_t count = 0;
    for (; depth > 0; depth--)
        count += probe_thread.calls[depth].slot != 0;
    return count;
}

void call_close(const Pause *pause, bool is_suspended)
{
    ProbeThreadSlot *thread_slot = pause->thread_slot;
    uint32_t depth = LOAD(thread_slot->depth);
    if (depth == 0)
        return;
    ProbeCall *call = &probe_thread.calls[depth];
    bool is_whole = call->slot;
    call->slot = 0;
    in_order();
    if (pause->form == PROBE_TREE && is_whole && call_is_timed(call)) {
        call->timing = is_suspended ? PROBE_CUT_CALL : call->timing;
        tree_add_time(probe_live.memory, call, own_ticks(thread_slot) - call->start_ticks);
    } else if (pause->form == PROBE_STREAMS) {
        /* A handler jumped out of the probe, before or after it had made this call's record. */
        uint32_t record = is_whole ? record_of(PROBE_EXIT, is_suspended)
                                   : record_of(PROBE_DEPTH, count_whole_calls(depth));
        stream_append(thread_slot, record, clock_ticks);
    }
    STORE(thread_slot->depth, depth - 1);
}

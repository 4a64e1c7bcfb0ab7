/* The usual way into and out of a hooked call. It calls nothing, so the compiler saves only the
 * registers that it uses; whatever is unusual is left, untouched, to slow.c. */
#include "target/probe/steps.h"

/* A large tree does not fit the caches, and a search by hash is two misses in a row. But calls
 * mostly come in the order in which they came before, so each fetches its follower's node. The
 * place above the caller still has the last call at this depth. */
INLINE bool enter_tree(ProbeThreadSlot *thread_slot, ProbeCall *caller, uint32_t depth,
                       uint32_t number, uint64_t slot)
{
    ProbeMemory *memory = probe_live.memory;
    ProbeNode *nodes = memory->nodes;
    SETTLE(nodes);
    uint16_t cpu = LOAD(*probe_thread.cpu_address);
    uint32_t index = nodes[caller[1].node].follower;
    if (!node_is_for(&nodes[index], caller->home, number, cpu))
        index = nodes[caller[1].node].follower = tree_find(memory, caller->home, number, cpu);
    ProbeNode *node = &nodes[index];
    SETTLE(node);
    if (UNLIKELY(!node->histogram || recorder_has_died(memory)))
        return false;
    __builtin_prefetch(&nodes[node->follower]);
    __builtin_prefetch(&memory->words[node->histogram + node->owed_bar]);
    ProbeCall *call = call_reserve(thread_slot, caller, depth, number);
    call->node = index;
    call->bar_mask = UINT32_MAX;
    call->home = node->home;
    ADD_TO(node->calls, 1);
    call->start_ticks = (int64_t)counter_ticks() - thread_slot->paused_ticks;
    STORE(call->slot, slot);
    return true;
}

INLINE bool enter_stream(ProbeThreadSlot *thread_slot, ProbeCall *caller, uint32_t depth,
                         uint32_t number, uint64_t slot)
{
    if (UNLIKELY(thread_slot->head >= thread_slot->limit ||
                 thread_slot->cpu != LOAD(*probe_thread.cpu_address)))
        return false;
    ProbeCall *call = call_reserve(thread_slot, caller, depth, number);
    stream_append(thread_slot, record_of(PROBE_ENTER, number), counter_ticks);
    STORE(call->slot, slot);
    return true;
}

INLINE bool open_call(ProbeForm form, ProbeThreadSlot *thread_slot, ProbeCall *caller,
                      uint32_t depth, Passage *passage)
{
    const ProbeHook *hook = passage->hook;
    uint64_t slot = (uint64_t)&passage->return_address;
    bool entered = form == PROBE_TREE
                       ? enter_tree(thread_slot, caller, depth, hook->number, slot)
                       : enter_stream(thread_slot, caller, depth, hook->number, slot);
    if (entered)
        passage->body = hook->body;
    return entered;
}

INLINE Way enter(ProbeForm form, Passage *passage)
{
    ProbeThreadSlot *thread_slot = probe_thread.thread_slot;
    if (UNLIKELY(!thread_has_joined() || thread_slot->fast_form != form || passage->hook->role))
        return WAY_SLOW;
    uint32_t depth = LOAD(thread_slot->depth);
    if (UNLIKELY(depth >= probe_thread.depth_limit))
        return WAY_SLOW;

    ProbeCall *caller = &probe_thread.calls[depth];
    uint64_t slot = (uint64_t)&passage->return_address;
    uint64_t return_address = passage->return_address;
    uint64_t gap = caller->slot - slot;
    if (UNLIKELY(gap - 1 >= NEAR_BYTES)) {
        bool nests = gap == 0 && is_landing(return_address) &&
                     (depth < TAIL_CALL_LIMIT || caller[1 - TAIL_CALL_LIMIT].slot != slot);
        return nests && open_call(form, thread_slot, caller, depth, passage) ? WAY_JUMP : WAY_SLOW;
    }

    uint32_t landing = landing_choice(return_address, 0);
    for (unsigned attempt = 1; UNLIKELY(probe_return_addresses[landing] != return_address);
         attempt++) {
        if (attempt == LANDING_TRIES || !probe_return_addresses[landing])
            return WAY_SLOW;
        landing = landing_choice(return_address, attempt);
    }
    if (UNLIKELY(!open_call(form, thread_slot, caller, depth, passage)))
        return WAY_SLOW;
    landing_take(passage, landing);
    return WAY_LAND;
}

/* Closes one call. A loop here would cost registers, so the stub asks again after a tail call. */
INLINE Way leave(ProbeForm form, uint64_t slot)
{
    ProbeThreadSlot *thread_slot = probe_thread.thread_slot;
    if (UNLIKELY(!thread_has_joined() || thread_slot->fast_form != form))
        return WAY_SLOW;
    uint32_t depth = LOAD(thread_slot->depth);
    ProbeCall *call = &probe_thread.calls[depth];
    if (UNLIKELY(call->slot != slot))
        return WAY_SLOW;
    Way way = call[-1].slot == slot ? WAY_AGAIN : WAY_RETURN;
    call->slot = 0;
    in_order();
    if (form == PROBE_TREE) {
        int64_t start_ticks = call->start_ticks + thread_slot->paused_ticks;
        SETTLE(start_ticks);
        tree_add_time(probe_live.memory, call, (int64_t)counter_ticks() - start_ticks);
    } else {
        stream_append(thread_slot, record_of(PROBE_EXIT, 0), counter_ticks);
    }
    STORE(thread_slot->depth, depth - 1);
    return way;
}

static FAST_CODE PRESERVING Way enter_for_tree(Passage *passage)
{
    return enter(PROBE_TREE, passage);
}

static FAST_CODE PRESERVING Way leave_for_tree(uint64_t slot)
{
    return leave(PROBE_TREE, slot);
}

static FAST_CODE PRESERVING Way enter_for_streams(Passage *passage)
{
    return enter(PROBE_STREAMS, passage);
}

static FAST_CODE PRESERVING Way leave_for_streams(uint64_t slot)
{
    return leave(PROBE_STREAMS, slot);
}

/* The stub calls these. Either kind is right for any thread slot, since it leaves the others alone.
 */
Way (*probe_enter)(Passage *) PRESERVING = enter_for_tree;
Way (*probe_leave)(uint64_t) PRESERVING = leave_for_tree;

void fast_choose(ProbeForm form)
{
    probe_enter = form == PROBE_TREE ? enter_for_tree : enter_for_streams;
    probe_leave = form == PROBE_TREE ? leave_for_tree : leave_for_streams;
}

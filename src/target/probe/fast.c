/* The usual way into and out of a hooked call. It calls nothing, so the compiler saves only the
 * registers that it uses; whatever is unusual is left, untouched, to slow.c. The
 * architecture's probe_tree.S repeats the commonest cases, so change both. */
#include "target/probe/steps.h"

/* Of a path's brief calls, one is timed and then these many are only counted. Together they make a
 * prime, so that the timed ones do not keep step with a loop of the title's. */
#define UNTIMED_RUN 60

/* A large tree does not fit the caches, and a search by hash is two misses in a row. But calls
 * mostly come in the order in which they came before, so each fetches its follower's node. The
 * place above the caller still has the last call at this depth. */
INLINE bool enter_tree(ProbeThreadSlot *thread_slot, ProbeCall *caller, uint32_t depth,
                       uint32_t number, uint64_t slot)
{
    ProbeMemory *memory = probe_live.memory;
    ProbeNode *nodes = memory->nodes;
    uint16_t cpu = LOAD(*probe_thread.cpu_address);
    uint32_t index = nodes[caller[1].node].follower;
    if (!node_is_for(&nodes[index], caller->home, number, cpu))
        index = nodes[caller[1].node].follower = tree_find(memory, caller->home, number, cpu);
    ProbeNode *node = &nodes[index];
    SETTLE(node);
    uint8_t untimed_left = node->untimed_left;
    bool is_timed = false;
    if (!untimed_left) {
        if (UNLIKELY(!node->histogram || recorder_has_died(memory)))
            return false;
        is_timed = call_is_timed(caller);
        if (UNLIKELY(node->excess && !is_timed))
            return false;
        untimed_left = memory->spares_brief_calls && !node->excess ? UNTIMED_RUN + 1 : 1;
    }
    node->untimed_left = untimed_left - 1;
    __builtin_prefetch(&nodes[node->follower]);
    ProbeCall *call = call_reserve(thread_slot, caller, depth, number);
    call->node = index;
    call->home = node->home;
    ADD_TO(node->calls, 1);
    if (is_timed) {
        __builtin_prefetch(&memory->words[node->histogram + node->owed_bar]);
        node_count_timed_call(node);
        call->timing = PROBE_WHOLE_CALL;
        call->start_ticks = (int64_t)counter_ticks() - thread_slot->paused_ticks;
    } else {
        call->timing = LOAD(memory->coarse_time);
    }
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
    /* First, so that no signal handler starts to time a call that is being closed as untimed. */
    call->slot = 0;
    in_order();
    if (form == PROBE_TREE && !call_is_timed(call)) {
        if (UNLIKELY(call->timing != LOAD(probe_live.memory->coarse_time))) {
            STORE(call->slot, slot);
            return WAY_SLOW;
        }
        STORE(thread_slot->depth, depth - 1);
        return way;
    }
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

FAST_CODE PRESERVING Way probe_enter_for_tree(Passage *passage)
{
    return enter(PROBE_TREE, passage);
}

FAST_CODE PRESERVING Way probe_leave_for_tree(uint64_t slot)
{
    return leave(PROBE_TREE, slot);
}

FAST_CODE PRESERVING Way probe_enter_for_streams(Passage *passage)
{
    return enter(PROBE_STREAMS, passage);
}

static FAST_CODE PRESERVING Way leave_for_streams(uint64_t slot)
{
    return leave(PROBE_STREAMS, slot);
}

/* The stub calls these. Either kind is right for any thread slot, since it leaves the others alone.
 */
Way (*probe_enter)(Passage *) PRESERVING = probe_enter_tree;
Way (*probe_leave)(uint64_t) PRESERVING = probe_leave_for_tree;

void fast_choose(ProbeForm form)
{
    probe_enter = form == PROBE_TREE ? probe_enter_tree : probe_enter_for_streams;
    probe_leave = form == PROBE_TREE ? probe_leave_for_tree : leave_for_streams;
}

void fast_expect_counted_calls(void)
{
    if (probe_leave != probe_leave_counted)
        probe_leave = probe_leave_counted;
}

#define LIES_AT(offset, Type, field) _Static_assert((offset) == offsetof(Type, field), #offset)
LIES_AT(HOOK_BODY, ProbeHook, body);
LIES_AT(HOOK_NUMBER, ProbeHook, number);
LIES_AT(HOOK_ROLE, ProbeHook, role);
LIES_AT(LIVE_MEMORY, Live, memory);
LIES_AT(LIVE_CAPTURE_NUMBER, Live, capture_number);
LIES_AT(LIVE_NODES, Live, nodes);
LIES_AT(LIVE_WORDS, Live, words);
LIES_AT(LIVE_RECORDER_LOCK, Live, recorder_lock);
LIES_AT(THREAD_CAPTURE_NUMBER, ProbeThread, capture_number);
LIES_AT(THREAD_THREAD_SLOT, ProbeThread, thread_slot);
LIES_AT(THREAD_CALLS, ProbeThread, calls);
LIES_AT(THREAD_DEPTH_LIMIT, ProbeThread, depth_limit);
LIES_AT(THREAD_CPU_ADDRESS, ProbeThread, cpu_address);
LIES_AT(MEMORY_COARSE_TIME, ProbeMemory, coarse_time);
LIES_AT(MEMORY_SPARES_BRIEF_CALLS, ProbeMemory, spares_brief_calls);
LIES_AT(SLOT_FAST_FORM, ProbeThreadSlot, fast_form);
LIES_AT(SLOT_DEPTH, ProbeThreadSlot, depth);
LIES_AT(SLOT_PAUSED_TICKS, ProbeThreadSlot, paused_ticks);
LIES_AT(CALL_SLOT, ProbeCall, slot);
LIES_AT(CALL_NUMBER, ProbeCall, number);
LIES_AT(CALL_NODE, ProbeCall, node);
LIES_AT(CALL_TIMING, ProbeCall, timing);
LIES_AT(CALL_HOME, ProbeCall, home);
LIES_AT(CALL_START_TICKS, ProbeCall, start_ticks);
LIES_AT(NODE_PARENT, ProbeNode, parent);
LIES_AT(NODE_CPU, ProbeNode, cpu);
LIES_AT(NODE_OWED_BAR, ProbeNode, owed_bar);
LIES_AT(NODE_UNTIMED_LEFT, ProbeNode, untimed_left);
LIES_AT(NODE_HISTOGRAM, ProbeNode, histogram);
LIES_AT(NODE_FOLLOWER, ProbeNode, follower);
LIES_AT(NODE_CALLS, ProbeNode, calls);
LIES_AT(NODE_TIMED_CALLS, ProbeNode, timed_calls);
LIES_AT(NODE_HOME, ProbeNode, home);
LIES_AT(PASSAGE_ARGUMENT2, Passage, argument2);
LIES_AT(PASSAGE_HOOK, Passage, hook);
LIES_AT(PASSAGE_LANDING, Passage, landing);
LIES_AT(PASSAGE_RETURN_ADDRESS, Passage, return_address);
LIES_AT(NODE_PARENT + sizeof(uint32_t), ProbeNode, number);
_Static_assert(sizeof(ProbeCall) == 1 << CALL_SHIFT && sizeof(ProbeNode) == 1 << NODE_SHIFT,
               "sizes");
_Static_assert(FORM_TREE == PROBE_TREE && OWNER_DIED == FUTEX_OWNER_DIED, "constants");

/* The way into and out of a hooked call that copes with everything. */
#include "target/probe/search.h"
#include "target/probe/steps.h"

uint64_t probe_return_addresses[PROBE_LANDING_LIMIT];

/* Returns 0 if all that it may have are taken. The first is kept for the return address of zero
 * that a fiber may start with. */
static uint32_t claim_landing(uint64_t return_address)
{
    for (unsigned attempt = 0; attempt < LANDING_TRIES; attempt++) {
        uint32_t number = landing_choice(return_address, attempt);
        uint64_t owner = LOAD(probe_return_addresses[number]);
        if (owner == return_address)
            return number;
        if (owner || number == PROBE_LANDING_FIRST)
            continue;
        if (__atomic_compare_exchange_n(&probe_return_addresses[number], &owner, return_address,
                                        false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) ||
            owner == return_address) {
            STORE(probe_live.memory->return_addresses[number], return_address);
            /* Its page may yet have to be read from the file. */
            (void)*(volatile char *)(landing_origin() - (uint64_t)number * PROBE_LANDING_BYTES);
            return number;
        }
    }
    return 0;
}

static bool slot_is_crowded(const ProbeThreadSlot *thread_slot, uint64_t slot)
{
    uint32_t depth = LOAD(thread_slot->depth);
    return depth >= TAIL_CALL_LIMIT && probe_thread.calls[depth + 1 - TAIL_CALL_LIMIT].slot == slot;
}

static Way enter(ProbeThreadSlot *thread_slot, uint32_t number, Passage *passage)
{
    uint64_t slot = (uint64_t)&passage->return_address;
    bool is_tail_call = is_landing(passage->return_address);
    Pause pause = pause_begin(thread_slot, probe_live.memory->form);
    stacks_settle(&pause, is_tail_call ? slot : slot + 1);
    if (is_tail_call && slot_is_crowded(thread_slot, slot)) {
        pause_lap(&pause);
        call_close(&pause, false);
    }
    uint32_t landing = is_tail_call ? 0 : claim_landing(passage->return_address);
    ProbeCall call = {.slot = slot};
    ProbeLoss loss =
        is_tail_call || landing ? call_prepare(&pause, number, &call) : PROBE_LOSS_LANDING;
    pause_end(&pause);
    if (loss)
        thread_slot_count_loss(thread_slot, loss);
    else
        call_open(&pause, &call, PROBE_ENTER);
    if (loss || is_tail_call)
        return WAY_JUMP;
    landing_take(passage, landing);
    return WAY_LAND;
}

/* A call that is not found began before this capture, or on a fiber that was lost track of. */
static void leave(ProbeThreadSlot *thread_slot, uint64_t slot)
{
    Pause pause = pause_begin(thread_slot, probe_live.memory->form);
    stacks_settle(&pause, slot);
    pause_end(&pause);
    while (call_innermost(thread_slot)->slot == slot)
        call_close(&pause, false);
}

/* A landing outlasts its capture, so this is done while there is none, too. */
static void reveal_caller(Passage *passage)
{
    if (!is_landing(passage->return_address))
        return;
    ProbeThreadSlot *thread_slot = capture_is_on() ? thread_slot_find() : NULL;
    if (thread_slot)
        leave(thread_slot, (uint64_t)&passage->return_address);
    uint64_t landing = passage->return_address - PROBE_LANDING_CALL_BYTES;
    passage->return_address =
        probe_return_addresses[(landing_origin() - landing) / PROBE_LANDING_BYTES];
}

/* The first entry into a part from its function goes on with that call, which takes the part's
 * number. Any other entry is from a place where the function was inlined, or from the part. */
static FAST_CODE Way enter_part(Passage *passage)
{
    const ProbeHook *hook = passage->hook;
    ProbeThreadSlot *thread_slot = probe_thread.thread_slot;
    ProbeCall *call =
        thread_has_joined() && !probe_thread.absence ? call_innermost(thread_slot) : NULL;
    if (call && call->slot && (call->number | PROBE_PART_OF) == hook->role) {
        call->number = hook->number;
        passage->body = hook->body;
        return WAY_JUMP;
    }
    passage->hook = &(ProbeHook){hook->body, hook->number, PROBE_ROLE_NONE};
    return thread_has_joined() && probe_thread.thread_slot->fast_form == PROBE_TREE
               ? probe_enter_for_tree(passage)
               : probe_enter_for_streams(passage);
}

FAST_CODE Way probe_enter_slowly(Passage *passage, uint64_t argument2, uint64_t argument3)
{
    (void)argument2;
    const ProbeHook *hook = passage->hook;
    Way way = hook->role & PROBE_PART_OF ? enter_part(passage) : WAY_SLOW;
    if (way != WAY_SLOW)
        return way;
    passage->body = hook->body;
    if (hook->role == PROBE_ROLE_SEES_CALLER) {
        reveal_caller(passage);
        return WAY_JUMP;
    }
    if (!capture_is_on())
        return WAY_JUMP;
    if (hook->role && !(hook->role & PROBE_PART_OF)) {
        role_play(hook->role, passage, argument3);
        return WAY_JUMP;
    }
    stacks_notice_handler((uint64_t)&passage->return_address);
    ProbeThreadSlot *thread_slot = thread_slot_find();
    if (thread_slot)
        return enter(thread_slot, hook->number, passage);
    thread_slot_count_loss(NULL, PROBE_LOSS_NONE);
    return WAY_JUMP;
}

void probe_leave_slowly(uint64_t slot)
{
    ProbeThreadSlot *thread_slot = thread_slot_find();
    if (thread_slot)
        leave(thread_slot, slot);
}

/* An exception, or a thread's cancellation, is leaving a hooked call. Only its own unwinder could
 * say which; but frames are left one at a time, so it is the innermost. */
_Unwind_Reason_Code probe_personality(int version, _Unwind_Action actions, uint64_t exception_class,
                                      struct _Unwind_Exception *exception, void *context);
_Unwind_Reason_Code probe_personality(int version, _Unwind_Action actions, uint64_t exception_class,
                                      struct _Unwind_Exception *exception, void *context)
{
    (void)version;
    (void)exception_class;
    search_steer(actions, exception, context);
    ProbeThreadSlot *thread_slot = actions & _UA_CLEANUP_PHASE ? thread_slot_find() : NULL;
    const ProbeCall *call = thread_slot ? call_innermost(thread_slot) : NULL;
    if (call && call_is_open(call))
        leave(thread_slot, call->slot);
    return _URC_CONTINUE_UNWIND;
}

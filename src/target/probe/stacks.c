/* Follows a thread from stack to stack: jumps, signal stacks and fibers. A wrong guess here only
 * misplaces time. A suspended fiber's calls are parked in a table that all threads share, and that
 * may forget. */
#include <ucontext.h>

#include "arch/context.h"
#include "target/probe/steps.h"

#define PARKED_TRIES 4
#define RESUMED_LIMIT 1024

/* A parked call's key is its slot, and its rank among the tail calls there. The innermost call is
 * found through an entry for its page, which has it for the caller. */
#define RANK_SHIFT 60
#define PAGE_KEY_BIT (UINT64_C(1) << 59)

static uint64_t key_slot(uint64_t key)
{
    return key & (PAGE_KEY_BIT - 1);
}

static uint64_t page_key(uint64_t address)
{
    return address / PAGE_BYTES | PAGE_KEY_BIT;
}

static bool is_own_stack(uint64_t address)
{
    return stack_holds(&probe_thread.own_stack, address);
}

/* The kernel puts a context, which names the signal stack, just above a handler's return address.
 */
FAST_CODE void stacks_notice_handler(uint64_t slot)
{
    const ucontext_t *context = (const ucontext_t *)(slot + WORD_BYTES);
    if (slot / PAGE_BYTES != ((uint64_t)&context->uc_mcontext - 1) / PAGE_BYTES ||
        context->uc_flags - 1 >= CONTEXT_ALL_FLAGS || context->uc_link || is_own_stack(slot))
        return;
    Stack stack = {(uint64_t)context->uc_stack.ss_sp, context->uc_stack.ss_size};
    if (stack.size_bytes < STACK_LIMIT_BYTES && stack_holds(&stack, slot))
        probe_thread.signal_stack = stack;
}

/* Whether `slot` is on the stack that holds the calls from `outermost` in to `innermost`. */
static bool shares_stack(uint64_t slot, uint64_t innermost, uint64_t outermost)
{
    if (slot - innermost + NEAR_BYTES < 2 * NEAR_BYTES)
        return true;
    bool is_own = is_own_stack(innermost);
    if (is_own || is_own_stack(slot))
        return is_own && is_own_stack(slot);
    return slot > innermost && slot < outermost + NEAR_BYTES;
}

static ProbeParked *find_parked(uint64_t key, bool to_store)
{
    uint64_t home =
        (key * UINT64_C(0x9e3779b97f4a7c15) >> 40) % (PROBE_PARKED_LIMIT - PARKED_TRIES);
    ProbeParked *first = &probe_live.memory->parked[home];
    ProbeParked *vacant = first;
    for (ProbeParked *entry = first; entry < first + PARKED_TRIES; entry++) {
        if (entry->key == key)
            return entry;
        vacant = entry->key ? vacant : entry;
    }
    return to_store ? vacant : NULL;
}

static void park(Pause *pause)
{
    ProbeThreadSlot *thread_slot = pause->thread_slot;
    uint64_t caller_key = 0;
    for (uint32_t depth = 1; depth <= thread_slot->depth; depth++) {
        const ProbeCall *call = &probe_thread.calls[depth];
        if (!call->slot)
            continue;
        bool is_tail_call = call->slot == key_slot(caller_key);
        uint64_t key = is_tail_call ? caller_key + (UINT64_C(1) << RANK_SHIFT) : call->slot;
        *find_parked(key, true) = (ProbeParked){key, caller_key, call->number};
        caller_key = key;
    }
    if (caller_key) {
        uint64_t key = page_key(key_slot(caller_key));
        *find_parked(key, true) = (ProbeParked){.key = key, .caller_key = caller_key};
        probe_live.has_parked = true;
        note_fiber(pause, probe_thread.calls[1].slot);
    }
    pause_lap(pause);
    while (thread_slot->depth > 0)
        call_close(pause, true);
}

/* The page entry of the fiber whose innermost call is at `slot` or a little above; or NULL. */
static ProbeParked *find_fiber(uint64_t slot)
{
    for (uint64_t above = 0; probe_live.has_parked && above <= NEAR_BYTES; above += PAGE_BYTES) {
        ProbeParked *page = find_parked(page_key(slot + above), false);
        if (page && key_slot(page->caller_key) >= slot)
            return page;
    }
    return NULL;
}

static void resume(Pause *pause, ProbeParked *page)
{
    /* The chain is turned round in place, since a fiber's stack may have no room for a list. */
    uint64_t inner_key = 0;
    uint64_t key = page->caller_key;
    page->key = 0;
    ProbeParked *entry;
    for (int left = RESUMED_LIMIT; left > 0 && key && (entry = find_parked(key, false)); left--) {
        key = entry->caller_key;
        entry->caller_key = inner_key;
        inner_key = entry->key;
    }
    note_fiber(pause, key_slot(inner_key));
    for (key = inner_key; key && (entry = find_parked(key, false)); key = entry->caller_key) {
        ProbeCall call = {.slot = key_slot(key)};
        entry->key = 0;
        if (call_prepare(pause, entry->number, &call))
            continue;
        pause_lap(pause);
        call_open(pause, &call, PROBE_RESUME);
    }
}

void stacks_swap(Pause *pause, uint64_t slot)
{
    section_begin(&probe_thread.settling_frame);
    park(pause);
    probe_thread.calls[0].slot = (slot + NEAR_BYTES / 2) | 1;
    ProbeParked *page = find_fiber(slot);
    if (page)
        resume(pause, page);
    section_end(&probe_thread.settling_frame);
}

/* Closes the innermost calls for as long as their slots are in a range, and those never finished.
 */
static void close_calls_in(Pause *pause, uint64_t from, uint64_t size_bytes)
{
    ProbeThreadSlot *thread_slot = pause->thread_slot;
    section_begin(&probe_thread.settling_frame);
    pause_lap(pause);
    for (const ProbeCall *call; call_is_open(call = call_innermost(thread_slot));) {
        if (call->slot - from >= size_bytes)
            break;
        call_close(pause, false);
    }
    section_end(&probe_thread.settling_frame);
}

/* The thread is not on the stack of its innermost call. Returns true if that needs nothing more. */
static bool change_stack(Pause *pause, uint64_t slot, uint64_t innermost)
{
    Stack signal_stack = probe_thread.signal_stack;
    uint64_t start = signal_stack.start;
    bool is_on_it = stack_holds(&signal_stack, slot);
    bool was_on_it = stack_holds(&signal_stack, innermost);
    if (was_on_it && !(is_on_it && slot <= innermost)) {
        close_calls_in(pause, start, is_on_it ? slot - start : signal_stack.size_bytes);
        return is_on_it;
    }
    ProbeThreadSlot *thread_slot = pause->thread_slot;
    bool interrupts_probe = !probe_thread.calls[thread_slot->depth].slot;
    bool is_large_frame = probe_thread.swaps_contexts && slot < innermost &&
                          !is_own_stack(innermost) && !is_own_stack(slot) && !find_fiber(slot);
    if (!is_on_it && !interrupts_probe && !is_large_frame) {
        probe_thread.swaps_contexts = false;
        stacks_swap(pause, slot);
    }
    return true;
}

/* Returns false if it has only left a signal stack. */
static bool settle_once(Pause *pause, uint64_t slot)
{
    ProbeThreadSlot *thread_slot = pause->thread_slot;
    const ProbeCall *innermost = call_innermost(thread_slot);
    uint64_t inner_slot = innermost->slot;
    if (!call_is_open(innermost)) {
        if (thread_slot->depth == 0 && find_fiber(slot))
            stacks_swap(pause, slot);
        probe_thread.calls[0].slot = (slot + NEAR_BYTES / 2) | 1;
    } else if (!shares_stack(slot, inner_slot, probe_thread.calls[1].slot)) {
        return change_stack(pause, slot, inner_slot);
    } else if (inner_slot < slot) {
        close_calls_in(pause, inner_slot, slot - inner_slot);
    }
    return true;
}

void stacks_settle(Pause *pause, uint64_t slot)
{
    if (!section_is_interrupted(&probe_thread.settling_frame) && !settle_once(pause, slot))
        settle_once(pause, slot);
}

void stacks_jump(Pause *pause, uint64_t target)
{
    ProbeThreadSlot *thread_slot = pause->thread_slot;
    stacks_settle(pause, target);
    while (thread_slot->depth > 0 && !probe_thread.calls[thread_slot->depth].slot)
        call_close(pause, false);
}

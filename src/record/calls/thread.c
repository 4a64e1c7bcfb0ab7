#include "record/calls/thread.h"

#include "record/frames/series.h"
/* Counters' values are cut to the width of a record's ticks. */
#define COUNT_BITS (64 - PROBE_TICKS_SHIFT)

HookedThread *hooked_thread_new(HooksContext *context, Thread *thread)
{
    HookedThread *hooked = g_new(HookedThread, 1);
    *hooked = (HookedThread){.context = context,
                             .thread = thread,
                             .id = thread->row.id,
                             .spool = g_array_new(false, false, sizeof(uint64_t)),
                             .calls = g_new0(OpenCall, 1),
                             .capacity = 1,
                             .cpu = PROBE_UNKNOWN_CPU,
                             .trigger_position = ANY_POSITION,
                             .too_deep = {.span.lane = thread->row.id, .source = "deep calls"}};
    return hooked;
}

void hooked_thread_free(HookedThread *thread)
{
    registry_release_thread(thread->context->session->builder->registry, thread->thread, 0);
    g_array_unref(thread->spool);
    g_free(thread->calls);
    g_free(thread->early);
    g_free(thread);
}

void hooked_thread_take(HookedThread *thread)
{
    GArray *spool = thread->spool;
    uint64_t spent_words = thread->position - thread->spool_position;
    if (spent_words > spool->len / 4 * 3) {
        g_array_remove_range(spool, 0, spent_words);
        thread->spool_position = thread->position;
    }
    ProbeThreadSlot *thread_slot =
        &thread->context->memory->shared->thread_slots[thread->thread_slot_index];
    uint64_t tail = thread->spool_position + spool->len;
    uint64_t count = SHARED(thread_slot->head) - tail;
    ProbeBlock ring = probe_block_load(&thread_slot->ring);
    if (count == 0)
        return;
    if (count > ring.count || ring.count > PROBE_RING_WORDS ||
        ring.first > PROBE_WORD_LIMIT - ring.count) {
        hooks_context_warn_of_damage(thread->context);
        __atomic_store_n(&thread->context->memory->shared->waits, false, __ATOMIC_RELEASE);
        return;
    }
    uint64_t first = tail % ring.count;
    uint64_t before_wrap = MIN(count, ring.count - first);
    const uint64_t *words = thread->context->memory->shared->words + ring.first;
    g_array_append_vals(spool, words + first, before_wrap);
    g_array_append_vals(spool, words, count - before_wrap);
    __atomic_store_n(&thread_slot->tail, tail + count, __ATOMIC_RELEASE);
}

void hooked_thread_take_death(HookedThread *thread, uint64_t ticks)
{
    uint64_t record = ticks << PROBE_TICKS_SHIFT | PROBE_DEPTH << PROBE_KIND_SHIFT;
    g_array_append_val(thread->spool, record);
}

uint64_t hooked_thread_spooled_until(const HookedThread *thread, uint64_t ticks)
{
    for (guint index = thread->spool->len; index-- > 0;) {
        uint64_t record = g_array_index(thread->spool, uint64_t, index);
        if (probe_record_kind(record) < PROBE_CHARGE)
            return ticks + MIN(probe_record_ticks_after(record, ticks), 0);
    }
    return ticks;
}

static inline int64_t latest_ns(HookedThread *thread)
{
    int64_t time_ns =
        title_clock_ns(thread->context->clock, &thread->segment, thread->latest_ticks);
    if (G_UNLIKELY(time_ns >= thread->off_core_until_ns))
        thread->off_core_ns =
            thread_off_core_ns(thread->thread, time_ns, &thread->off_core_until_ns);
    return time_ns;
}

static int64_t bracket_site_id(Writer *writer, KnownHook *hook)
{
    if (!hook->site_id || hook->site_epoch != writer_epoch(writer)) {
        hook->site_id = writer_new_id(writer, STREAM_SITES);
        hook->site_epoch = writer_epoch(writer);
        writer_add(
            writer, STREAM_SITES,
            &(SiteRow){hook->site_id, g_str_hash(hook->name) % 256, SITE_BRACKET, hook->name, ""});
    }
    return hook->site_id;
}

/* Not if its start was missed, or if it is inside another call of its function. */
static bool begins_frame(const HookedThread *thread, const OpenCall *call)
{
    for (const OpenCall *outer = thread->calls + 1; outer < call; outer++) {
        if (outer->number == call->number)
            return false;
    }
    return !call->is_partial;
}

static G_GNUC_NO_INLINE uint32_t add_node(HookedThread *thread, const OpenCall *call,
                                          uint32_t parent)
{
    bool is_open = false;
    for (int out = 1; !is_open && out < MIN(call - thread->calls, PROBE_RECURSION_REACH); out++)
        is_open = call[-out].number == call->number;
    return paths_add(thread->paths, thread->calls->node, parent, call->number, call->cpu, is_open);
}

G_ALWAYS_INLINE static inline void store_entry(HookedThread *thread, OpenCall *call)
{
    call->start_ticks = (int64_t)thread->latest_ticks - thread->paused_ticks;
    call->paused_ticks = thread->paused_ticks;
    Paths *paths = thread->paths;
    if (paths) {
        uint32_t parent = paths_at(paths, call[-1].node)->home;
        call->node = paths_find(paths, parent, call->number, call->cpu);
        if (G_UNLIKELY(!call->node))
            call->node = add_node(thread, call, parent);
        paths_at(paths, call->node)->calls += !call->is_partial;
    }
    if (!thread->lane)
        return;
    KnownHook *hook = hooks_context_hook(thread->context, call->number);
    int64_t time_ns = latest_ns(thread);
    if (hook->uses & HOOK_CALLS &&
        !event_lane_begin(thread->lane, time_ns, thread->off_core_ns, hook->function_id, 0, NULL))
        tally_loss(&thread->too_deep, time_ns);
    if (G_UNLIKELY(hook->uses & HOOK_FRAME) && begins_frame(thread, call))
        frames_mark(thread->context->session->frames, thread->thread, time_ns, SITE_FUNCTION,
                    hook->name);
    if (G_UNLIKELY(hook->uses & HOOK_BRACKET))
        bracket_lane_begin(thread->brackets, (Moment){time_ns, thread->latest_ticks},
                           thread->off_core_ns,
                           bracket_site_id(thread->context->session->builder->writer, hook));
}

G_ALWAYS_INLINE static inline void add_time(HookedThread *thread, const OpenCall *call,
                                            bool is_whole)
{
    PathNode *node = paths_at(thread->paths, call->node);
    int64_t ticks =
        MAX(0, (int64_t)thread->latest_ticks - thread->paused_ticks - call->start_ticks);
    node->ticks += ticks;
    if (G_LIKELY(is_whole)) {
        node->histogram[probe_bar_of(ticks)]++;
        node->longest_ticks = MAX(node->longest_ticks, ticks);
    }
    if (G_UNLIKELY(node->cpu == PROBE_STRAY_CPU))
        paths_at(thread->paths, call[-1].node)->stray_ticks += ticks;
}

G_ALWAYS_INLINE static inline void store_exit(HookedThread *thread, const OpenCall *call,
                                              bool is_cut)
{
    is_cut |= call->is_partial;
    if (thread->paths)
        add_time(thread, call, !is_cut);
    if (!thread->lane)
        return;
    unsigned uses = thread->context->hooks[call->number].uses;
    int64_t time_ns = latest_ns(thread);
    if (G_UNLIKELY(uses & HOOK_BRACKET))
        bracket_lane_end(thread->brackets, (Moment){time_ns, thread->latest_ticks},
                         thread->off_core_ns, is_cut);
    if (!(uses & HOOK_CALLS))
        return;
    int64_t paused_ticks = thread->paused_ticks - call->paused_ticks;
    if (G_UNLIKELY(paused_ticks))
        event_lane_amend_call(thread->lane,
                              (int64_t)((double)paused_ticks * thread->context->tick_ns));
    event_lane_end(thread->lane, time_ns, thread->off_core_ns, is_cut);
}

static G_GNUC_NO_INLINE bool grow(HookedThread *thread)
{
    if (thread->capacity > 2 * PROBE_DEPTH_LIMIT) {
        hooks_context_warn_of_damage(thread->context);
        return false;
    }
    thread->capacity *= 2;
    thread->calls = g_renew(OpenCall, thread->calls, thread->capacity);
    return true;
}

/* Ends the early calls that were last seen before `ticks`, unless a later call is open in them. */
static G_GNUC_NO_INLINE void end_early_calls(HookedThread *thread, uint64_t ticks)
{
    for (; thread->depth && thread->depth == thread->early_depth;
         thread->early_depth = --thread->depth) {
        uint64_t until_ticks = thread->early->until_ticks[thread->depth - 1];
        if (until_ticks >= ticks)
            break;
        thread->latest_ticks = MAX(thread->latest_ticks, until_ticks);
        if (thread->is_storing)
            store_exit(thread, &thread->calls[thread->depth], true);
    }
}

static void take_count(HookedThread *thread, uint64_t record)
{
    uint32_t counter = record & PROBE_NUMBER_MASK;
    if (counter >= thread->context->memory->counter_count)
        return;
    /* It goes back only where a signal handler's reading has overtaken this one. */
    int64_t count = probe_record_ticks_after(record, thread->counts[counter]);
    bool is_charged = probe_record_kind(record) == PROBE_CHARGE;
    if (count < 0 && count > -(INT64_C(1) << (COUNT_BITS - 8)))
        return;
    count &= (INT64_C(1) << COUNT_BITS) - 1;
    thread->counts[counter] += count;
    /* It is all ones until it has been measured. */
    uint32_t cost = SHARED(thread->context->memory->shared->counter_costs[counter]);
    if (is_charged && thread->paths)
        paths_counts(thread->paths, thread->calls[thread->depth].node)[counter] +=
            MAX(0, count - (cost == UINT32_MAX ? 0 : cost));
}

static G_GNUC_NO_INLINE void take_other(HookedThread *thread, ProbeKind kind, uint32_t number)
{
    if (kind == PROBE_PAUSE)
        thread->paused_ticks = (thread->paused_ticks + probe_pause_ticks(number)) & (INT64_MAX / 2);
    if (kind == PROBE_CPU)
        thread->cpu = number;
    for (; kind == PROBE_DEPTH && thread->depth > thread->early_depth + number; thread->depth--) {
        if (thread->is_storing)
            store_exit(thread, &thread->calls[thread->depth], true);
    }
}

G_ALWAYS_INLINE static inline void take_record(HookedThread *thread, uint64_t record,
                                               bool is_storing)
{
    ProbeKind kind = probe_record_kind(record);
    uint32_t number = record & PROBE_NUMBER_MASK;
    if (kind == PROBE_EXIT) {
        if (G_UNLIKELY(thread->depth == thread->early_depth))
            return;
        if (is_storing)
            store_exit(thread, &thread->calls[thread->depth], number);
        thread->depth--;
    } else if (G_LIKELY(kind <= PROBE_RESUME)) {
        if (G_UNLIKELY(thread->depth + 1 == thread->capacity) && !grow(thread))
            return;
        OpenCall *call = &thread->calls[++thread->depth];
        call->number = number;
        call->cpu = thread->cpu;
        call->is_partial = kind == PROBE_RESUME;
        if (is_storing)
            store_entry(thread, call);
    } else {
        take_other(thread, kind, number);
    }
}

/* Returns the first word that was left. */
G_ALWAYS_INLINE static inline const uint64_t *take_records(HookedThread *thread,
                                                           const uint64_t *word,
                                                           const uint64_t *end,
                                                           uint64_t until_ticks, bool is_storing)
{
    for (; word < end; word++) {
        if (G_UNLIKELY(probe_record_kind(*word) >= PROBE_CHARGE)) {
            take_count(thread, *word);
            continue;
        }
        int64_t later_ticks = probe_record_ticks_after(*word, until_ticks);
        if (later_ticks > 0)
            break;
        if (G_UNLIKELY(thread->depth == thread->early_depth && thread->depth))
            end_early_calls(thread, until_ticks + later_ticks);
        if (is_storing)
            thread->latest_ticks = MAX(thread->latest_ticks, until_ticks + later_ticks);
        take_record(thread, *word, is_storing);
    }
    return word;
}

bool hooked_thread_read(HookedThread *thread, Bound bound, uint64_t most_words)
{
    uint64_t due_words = MIN(hooked_thread_waiting_words(thread),
                             bound.position - MIN(bound.position, thread->position));
    if (due_words == 0)
        return true;
    const uint64_t *first = hooked_thread_word(thread, thread->position);
    const uint64_t *end = first + MIN(due_words, most_words);
    const uint64_t *word = first;
    thread->off_core_until_ns = 0;
    if (thread->is_storing && thread->position == thread->trigger_position) {
        word = take_records(thread, word, word + 1, bound.ticks, true);
        if (thread->paths && word > first)
            paths_at(thread->paths, thread->calls[thread->depth].node)->is_trigger = true;
    }
    word = thread->is_storing ? take_records(thread, word, end, bound.ticks, true)
                              : take_records(thread, word, end, bound.ticks, false);
    thread->position += word - first;
    builder_lose_tally(thread->context->session->builder, &thread->too_deep);
    return word < end || due_words <= most_words;
}

void hooked_thread_add_open_time(const HookedThread *thread, uint64_t ticks, int factor)
{
    for (uint32_t depth = 1; thread->paths && depth <= thread->depth; depth++) {
        const OpenCall *call = &thread->calls[depth];
        uint64_t until_ticks = hooked_thread_waiting_words(thread) ? thread->latest_ticks : ticks;
        int64_t open_ticks = (int64_t)until_ticks - thread->paused_ticks - call->start_ticks;
        paths_at(thread->paths, call->node)->ticks += factor * MAX(0, open_ticks);
    }
}

void hooked_thread_start_storing(HookedThread *thread, Paths *paths, uint64_t ticks)
{
    Session *session = thread->context->session;
    end_early_calls(thread, ticks);
    ticks = thread->early ? MAX(ticks, thread->early->from_ticks) : ticks;
    thread->is_storing = true;
    thread->paths = paths;
    thread->latest_ticks = ticks;
    thread->off_core_until_ns = 0;
    if (paths)
        thread->calls->node = paths_add_root(paths, thread->id);
    if (session->options->type != CAPTURE_SUMMARY)
        thread->lane = event_lane_new_for_calls(session->builder->writer, thread->id);
    if (session->brackets)
        thread->brackets = bracket_lane_new(session->brackets, thread->id);
    for (uint32_t depth = 1; depth <= thread->depth; depth++) {
        thread->calls[depth].is_partial = true;
        store_entry(thread, &thread->calls[depth]);
    }
}

void hooked_thread_stop_storing(HookedThread *thread, uint64_t ticks)
{
    if (!thread->is_storing)
        return;
    thread->off_core_until_ns = 0;
    end_early_calls(thread, ticks);
    thread->latest_ticks = MAX(thread->latest_ticks, ticks);
    for (uint32_t depth = thread->depth; depth > 0; depth--)
        store_exit(thread, &thread->calls[depth], true);
    int64_t time_ns = latest_ns(thread);
    if (thread->lane)
        event_lane_finish(g_steal_pointer(&thread->lane), time_ns, thread->off_core_ns);
    if (thread->brackets)
        bracket_lane_finish(g_steal_pointer(&thread->brackets), time_ns, thread->off_core_ns);
    thread->paths = NULL;
    thread->is_storing = false;
}

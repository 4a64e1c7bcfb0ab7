#include "record/calls/reader.h"

#include "base/duration.h"
#include "builder/tasks.h"
#include "record/calls/losses.h"
#include "record/calls/permits.h"
#include "record/calls/samples.h"
#include "record/calls/tree.h"
#include "record/calls/window.h"
#include "record/standby.h"

/* Beyond this many waiting records the title is made to wait, or an uncertain window is stored. */
#define SPOOL_LIMIT_WORDS (16 << 20)
#define HOLD_LIMIT_NS (2 * SECOND_NS)

#define WORDS_PER_DRAIN (1 << 17)

/* After taking this many the recorder does not rest, since a ring would fill meanwhile. */
#define BUSY_WORDS (PROBE_RING_WORDS / 256)

/* A larger tree is stored only at the end, or by the standby, since the kernel's buffers would
 * overflow meanwhile. */
#define REVISED_NODE_LIMIT (1 << 18)

struct HooksReader {
    HooksContext context;
    Redirects *redirects;
    HookSamples *samples;
    Permits *permits;
    GPtrArray *threads;
    bool is_slot_taken[PROBE_THREAD_SLOT_LIMIT];
    GHashTable *slotless; /* those with early calls only, by their Thread */
    SharedTree *tree;     /* if the title adds up its calls */
    Paths *paths;         /* if the recorder does; none while a window is awaited */
    Revisions *revisions;
    Standby standby; /* while the file's tree is out of date */
    double
        stored_tick_ns; /* settled at the first storing, so that idle paths' rows stay the same */
    bool has_stored_costs;
    Window window; /* that is being stored; it has no start while none is */
    int64_t drained_ns;
    uint64_t lost_counts[PROBE_LOSS_COUNT]; /* that have been reported */
};

static int64_t ns_of(const HooksReader *reader, uint64_t ticks)
{
    return title_clock_ns(reader->context.clock, &(ClockSegment){0}, ticks);
}

static uint64_t ticks_of(const HooksReader *reader, int64_t time_ns)
{
    return title_clock_ticks(reader->context.clock, time_ns);
}

static void read_clocks(HooksReader *reader)
{
    title_clock_cover(reader->context.clock, reader->context.memory->clock_kind, clock_now_ns());
    uint64_t ticks = ticks_of(reader, INT64_MAX) - ticks_of(reader, 0);
    if (ticks > 0)
        reader->context.tick_ns =
            (double)(ns_of(reader, UINT64_MAX) - ns_of(reader, 0)) / (double)ticks;
}

static void start_storing(HooksReader *reader, const Window *window)
{
    reader->window = *window;
    hook_samples_forget(reader->samples, ns_of(reader, window->start.ticks));
    if (reader->context.session->options->type != CAPTURE_TIMING)
        reader->paths = paths_new(&reader->context);
    FOR_EACH_POINTER (HookedThread, thread, reader->threads) {
        thread->trigger_position = thread == window->thread ? window->start.position : ANY_POSITION;
        hooked_thread_start_storing(thread, reader->paths, window->start.ticks);
    }
}

static void stop_storing(HooksReader *reader, uint64_t ticks)
{
    for (guint index = 0; index < reader->threads->len; index++)
        hooked_thread_stop_storing(reader->threads->pdata[index], ticks);
    reader->window = (Window){0};
}

HooksReader *hooks_reader_new(Session *session, Process *process, HooksMemory *memory,
                              HookDescriber *describe, void *context)
{
    HooksReader *reader = g_new0(HooksReader, 1);
    reader->context = (HooksContext){.session = session,
                                     .process = process,
                                     .memory = memory,
                                     .clock = session->clocks[memory->clock_kind],
                                     .describe = describe,
                                     .describer_context = context,
                                     .tick_ns = 1,
                                     .hooks = g_new0(KnownHook, PROBE_HOOK_LIMIT),
                                     .names = g_ptr_array_new_with_free_func(g_free)};
    reader->threads = g_ptr_array_new_with_free_func((GDestroyNotify)hooked_thread_free);
    reader->slotless = g_hash_table_new(NULL, NULL);
    reader->revisions = revisions_new(session->builder->writer);
    reader->drained_ns = ns_of(reader, 0);
    reader->redirects = redirects_new((AddressRange){memory->code_start, memory->code_end},
                                      memory->landing_origin, memory->shared->return_addresses);
    if (process->code)
        process_code_redirect(process->code, reader->redirects);
    reader->samples = hook_samples_new(&reader->context, reader->redirects);
    hooks_memory_hold_liveness_lock(memory);
    reader->permits = permits_new(memory);
    if (memory->form == PROBE_TREE)
        reader->tree = shared_tree_new(&reader->context);
    else if (!listens(session->options))
        start_storing(reader, &(Window){.start.ticks = ticks_of(reader, 0)});
    return reader;
}

void hooks_reader_add_code(HooksReader *reader, uint64_t address, uint32_t size_bytes,
                           uint64_t original_address)
{
    redirects_add(reader->redirects, (AddressRange){address, address + size_bytes},
                  original_address);
}

void hooks_reader_add_function(HooksReader *reader, AddressRange range, uint32_t number,
                               int64_t time_ns)
{
    hook_samples_add_function(reader->samples, range, number, time_ns);
}

static HookedThread *add_thread(HooksReader *reader, HookedThread *thread)
{
    g_ptr_array_add(reader->threads, thread);
    if (reader->window.start.ticks)
        hooked_thread_start_storing(thread, reader->paths, reader->window.start.ticks);
    return thread;
}

void hooks_reader_add_early_calls(HooksReader *reader, const GArray *calls, int64_t time_ns)
{
    HooksContext *context = &reader->context;
    read_clocks(reader);
    for (guint first = 0, end = 0; first < calls->len; first = end) {
        const EarlyCall *call = &g_array_index(calls, EarlyCall, first);
        while (end < calls->len && g_array_index(calls, EarlyCall, end).tid == call->tid)
            end++;
        Thread *claimed =
            registry_claim_thread(context->session, context->process, call->own_tid, time_ns, NULL);
        HookedThread *thread = hooked_thread_new(context, claimed);
        hooked_thread_add_early_calls(thread, call, end - first, ticks_of(reader, time_ns));
        g_hash_table_insert(reader->slotless, claimed, add_thread(reader, thread));
    }
}

static void find_threads(HooksReader *reader, uint64_t until_ticks)
{
    HooksContext *context = &reader->context;
    ProbeMemory *shared = context->memory->shared;
    uint32_t last_thread_slot = SHARED(shared->last_thread_slot);
    if (last_thread_slot >= PROBE_THREAD_SLOT_LIMIT ||
        SHARED(shared->counter_count) != context->memory->counter_count)
        hooks_context_warn_of_damage(context);
    for (uint32_t index = PROBE_FIRST_THREAD_SLOT;
         index <= MIN(last_thread_slot, PROBE_THREAD_SLOT_LIMIT - 1); index++) {
        pid_t tid =
            reader->is_slot_taken[index] ? 0 : (pid_t)SHARED(shared->thread_slot_tids[index]);
        uint64_t joined_ticks = tid > 0 ? SHARED(shared->thread_slots[index].joined_ticks) : 0;
        if (!joined_ticks || joined_ticks > until_ticks)
            continue;
        reader->is_slot_taken[index] = true;
        Thread *claimed = registry_claim_thread(context->session, context->process, tid,
                                                ns_of(reader, joined_ticks), NULL);
        HookedThread *thread = NULL;
        if (g_hash_table_steal_extended(reader->slotless, claimed, NULL, (void **)&thread))
            registry_release_thread(context->session->builder->registry, claimed, 0);
        else
            thread = add_thread(reader, hooked_thread_new(context, claimed));
        thread->thread_slot_index = index;
        permits_set_thread(reader->permits, index, (pid_t)thread->thread->row.tid);
    }
}

static void report_losses(HooksReader *reader, ProbeLoss loss, int64_t thread_id, uint64_t count,
                          uint64_t *reported_count, int64_t until_ns)
{
    if (count - *reported_count - 1 < UINT32_MAX && !reader->window.end.ticks)
        builder_lose(reader->context.session->builder, hooks_loss_source(loss), thread_id,
                     MIN(reader->drained_ns, until_ns), until_ns,
                     (int64_t)(count - *reported_count));
    *reported_count = count;
}

/* Without BPF, a thread that /proc did not know was already gone. */
static int64_t death_ns(const Thread *thread, int64_t until_ns)
{
    int64_t end_ns = thread->row.end_ns;
    if (!end_ns && thread->unseen && thread->process->polled)
        return until_ns;
    return end_ns <= until_ns ? end_ns : 0;
}

/* Returns how far all threads' records are in their spools. */
static uint64_t visit_thread_slots(HooksReader *reader, int64_t until_ns, bool may_take)
{
    HooksMemory *memory = reader->context.memory;
    uint64_t horizon_ticks = ticks_of(reader, until_ns);
    find_threads(reader, horizon_ticks);
    for (ProbeLoss loss = PROBE_LOSS_RING; loss < PROBE_LOSS_COUNT; loss++)
        report_losses(reader, loss, 0, SHARED(memory->shared->lost_counts[loss]),
                      &reader->lost_counts[loss], until_ns);
    FOR_EACH_POINTER (HookedThread, thread, reader->threads) {
        hooked_thread_check_early_calls(thread, ticks_of(reader, INT64_MAX));
        if (!thread->thread_slot_index)
            continue;
        const ProbeThreadSlot *thread_slot =
            &memory->shared->thread_slots[thread->thread_slot_index];
        report_losses(reader, PROBE_LOSS_RING, thread->id, SHARED(thread_slot->lost_count),
                      &thread->lost_count, until_ns);
        int64_t died_ns = death_ns(thread->thread, until_ns);
        if (may_take || died_ns || hooked_thread_waiting_words(thread) < WORDS_PER_DRAIN) {
            hooked_thread_take(thread);
            permits_wake(reader->permits, thread->thread_slot_index);
        } else {
            horizon_ticks = hooked_thread_spooled_until(thread, horizon_ticks);
        }
        if (!died_ns)
            continue;
        if (memory->form == PROBE_TREE)
            shared_tree_end_thread(reader->tree, thread, ticks_of(reader, died_ns));
        else
            hooked_thread_take_death(thread, ticks_of(reader, died_ns));
        permits_set_thread(reader->permits, thread->thread_slot_index, 0);
        hooks_memory_free_thread_slot(memory, thread->thread_slot_index);
        reader->is_slot_taken[thread->thread_slot_index] = false;
        thread->thread_slot_index = 0;
        thread->is_dead = true;
    }
    reader->drained_ns = until_ns;
    return horizon_ticks;
}

static uint64_t count_waiting_words(const HooksReader *reader)
{
    uint64_t count = 0;
    for (guint index = 0; index < reader->threads->len; index++)
        count += hooked_thread_waiting_words(reader->threads->pdata[index]);
    return count;
}

static void forget_the_dead(HooksReader *reader)
{
    for (guint index = reader->threads->len; index-- > 0;) {
        HookedThread *thread = reader->threads->pdata[index];
        if (!thread->is_dead || hooked_thread_waiting_words(thread) ||
            thread == reader->window.thread || thread->scout.suspended_fiber)
            continue;
        hooked_thread_stop_storing(thread, 0);
        g_ptr_array_remove_index_fast(reader->threads, index);
    }
}

/* Reads each thread up to `bound`, and with `has_scouts` no further than its scout. Returns true if
 * it stopped short. */
static bool read_threads(HooksReader *reader, const Window *window, Bound bound, bool has_scouts,
                         uint64_t most_words)
{
    bool has_more = false;
    FOR_EACH_POINTER (HookedThread, thread, reader->threads) {
        Bound own = window_bound(window, bound, thread);
        if (has_scouts)
            own.position = MIN(own.position, thread->scout.position);
        has_more |= !hooked_thread_read(thread, own, most_words);
    }
    return has_more;
}

static void skip_to_window(HooksReader *reader, const Window *window, uint64_t horizon_ticks)
{
    Bound bound = window->start;
    if (!bound.ticks || bound.ticks > horizon_ticks)
        bound = (Bound){horizon_ticks, ANY_POSITION};
    read_threads(reader, window, bound, reader->context.session->options->function, UINT64_MAX);
}

/* A call must have lasted long enough. Any other window is kept unless it is discarded, if it began
 * before the timeout. */
static bool window_counts(HooksReader *reader, const Window *window, uint64_t end_ticks)
{
    if (!window->start.ticks || window->start.ticks > end_ticks)
        return false;
    const Session *session = reader->context.session;
    /* With no window to wait for, the recorder gives up as soon as the time has run out. */
    int64_t began_ns =
        session->window_start_ns ? ns_of(reader, window->start.ticks) : clock_now_ns();
    int64_t waited_ns = began_ns - session->builder->start_ns - session->arming_ns;
    return window->is_sure || (!window->thread && waited_ns < session->options->timeout_ns);
}

/* Records are held back while their window may yet be discarded, which then costs next to nothing.
 * If one is stored after all, the capture's trimming removes its calls. Returns false to hold. */
static bool follow_window(HooksReader *reader, uint64_t horizon_ticks, bool is_final)
{
    Session *session = reader->context.session;
    Window found;
    if (reader->window.end.ticks)
        return true;
    if (session->window_end_ns ||
        !window_find(&reader->context, reader->threads, horizon_ticks, &reader->window, &found))
        return false;
    if (reader->window.start.ticks && found.start.ticks != reader->window.start.ticks) {
        stop_storing(reader, 0);
        g_clear_pointer(&reader->paths, paths_free);
        revisions_withdraw(reader->revisions);
    }
    bool counts = window_counts(reader, &found, is_final ? horizon_ticks : UINT64_MAX);
    session->window_start_ns = counts ? ns_of(reader, found.start.ticks) : 0;
    if (found.start.ticks > horizon_ticks || found.end.ticks > horizon_ticks)
        found.end.ticks = 0;
    if (!reader->window.start.ticks) {
        skip_to_window(reader, &found, horizon_ticks);
        bool cannot_hold = count_waiting_words(reader) >= SPOOL_LIMIT_WORDS ||
                           reader->drained_ns - ns_of(reader, found.start.ticks) > HOLD_LIMIT_NS;
        if (!found.start.ticks || found.start.ticks > horizon_ticks ||
            !(found.is_sure || cannot_hold || (is_final && counts)))
            return false;
        start_storing(reader, &found);
    }
    reader->window.end = found.end;
    if (found.end.ticks) {
        session->window_end_ns = MAX(ns_of(reader, found.end.ticks), session->window_start_ns + 1);
        hooks_memory_switch_off(reader->context.memory);
    }
    return true;
}

/* Returns true if it stopped short. */
static bool store_records(HooksReader *reader, uint64_t horizon_ticks, uint64_t most_words)
{
    const Window *window = &reader->window;
    Bound bound = window->end.ticks ? window->end : (Bound){horizon_ticks, ANY_POSITION};
    bool has_scouts = reader->context.session->options->function && !window->end.ticks;
    return read_threads(reader, window, bound, has_scouts, most_words);
}

static bool drain(HooksReader *reader, int64_t until_ns, bool is_final)
{
    Session *session = reader->context.session;
    HooksMemory *memory = reader->context.memory;
    read_clocks(reader);
    permits_note_progress(reader->permits, reader->context.tick_ns);
    uint64_t words_before = count_waiting_words(reader);
    uint64_t horizon_ticks =
        visit_thread_slots(reader, until_ns, is_final || words_before < SPOOL_LIMIT_WORDS);
    bool has_more = count_waiting_words(reader) - words_before >= BUSY_WORDS;
    if (memory->form == PROBE_STREAMS &&
        (!listens(session->options) || follow_window(reader, horizon_ticks, is_final))) {
        /* The title's own events are read next, and must find the brackets around them. */
        bool takes_all = is_final || session->brackets;
        has_more |= store_records(reader, horizon_ticks, takes_all ? UINT64_MAX : WORDS_PER_DRAIN);
    }
    forget_the_dead(reader);
    return has_more;
}

static void store_costs(HooksReader *reader)
{
    Writer *writer = reader->context.session->builder->writer;
    const HooksMemory *memory = reader->context.memory;
    double tick_ps = 1000 * reader->stored_tick_ns;
    if (reader->has_stored_costs || memory->cost_ticks == 0)
        return;
    reader->has_stored_costs = true;
    writer_add_metadata(writer, "hook_cost_ps", "%.0f", memory->cost_ticks * tick_ps);
    writer_add_metadata(writer, "hook_inner_cost_ps", "%.0f", memory->inner_cost_ticks * tick_ps);
}

static void add_open_time(HooksReader *reader, uint64_t ticks, int factor)
{
    for (guint index = 0; index < reader->threads->len; index++)
        hooked_thread_add_open_time(reader->threads->pdata[index], ticks, factor);
}

/* Stores the tree as it stands at `ticks`, in place of what was stored before. */
static PathLosses store_tree(HooksReader *reader, uint64_t ticks, bool is_final)
{
    if (reader->stored_tick_ns == 0)
        reader->stored_tick_ns = reader->context.tick_ns;
    hooks_memory_read_costs(reader->context.memory);
    store_costs(reader);
    PathLosses losses = {0};
    g_autoptr(SampledTimes) sampled = hook_samples_sum(reader->samples, ns_of(reader, ticks));
    revisions_begin(reader->revisions, is_final);
    if (reader->tree) {
        Paths *copy = shared_tree_copy(reader->tree, reader->threads, ticks);
        losses = paths_store(copy, reader->revisions, reader->stored_tick_ns, sampled);
        paths_free(copy);
    } else if (reader->paths) {
        add_open_time(reader, ticks, 1);
        losses = paths_store(reader->paths, reader->revisions, reader->stored_tick_ns, sampled);
        add_open_time(reader, ticks, -1);
    }
    revisions_end(reader->revisions);
    return losses;
}

static uint64_t reach_ticks(const HooksReader *reader, int64_t time_ns)
{
    return reader->window.end.ticks ? reader->window.end.ticks : ticks_of(reader, time_ns);
}

/* The title's own tree has grown since the standby was made. */
static void store_for_killed_recorder(void *context)
{
    HooksReader *reader = context;
    hooks_memory_switch_off(reader->context.memory);
    read_clocks(reader);
    store_tree(reader, reach_ticks(reader, reader->tree ? clock_now_ns() : reader->drained_ns),
               true);
}

bool hooks_reader_drain(HooksReader *reader, int64_t watermark_ns)
{
    bool has_more = drain(reader, watermark_ns, false);
    if (hook_samples_show_heavy_cost(reader->samples) &&
        !reader->context.session->options->times_every_call)
        hooks_memory_spare_brief_calls(reader->context.memory);
    uint32_t node_count = reader->paths
                              ? reader->paths->nodes->len
                              : SHARED(reader->context.memory->shared->used_counts[PROBE_NODES]);
    const Session *session = reader->context.session;
    bool is_large = node_count >= REVISED_NODE_LIMIT;
    if (!is_large && revisions_are_due(reader->revisions)) {
        standby_dismiss(&reader->standby);
        store_tree(reader, reach_ticks(reader, watermark_ns), false);
    } else if ((is_large || revisions_are_slowed(reader->revisions)) &&
               !session->options->ring_ns) {
        standby_renew(&reader->standby, session->builder->writer, store_for_killed_recorder,
                      reader);
    }
    return has_more;
}

void hooks_reader_finish(HooksReader *reader, int64_t end_ns)
{
    HooksContext *context = &reader->context;
    Session *session = context->session;
    hooks_memory_switch_off(context->memory);
    drain(reader, end_ns, true);
    uint64_t end_ticks = reach_ticks(reader, end_ns);
    bool is_kept = !listens(session->options) || session->window_start_ns;
    if (listens(session->options) && is_kept && !session->window_end_ns)
        session->window_end_ns = MAX(end_ns, session->window_start_ns + 1);
    stop_storing(reader, end_ticks);
    if (!is_kept)
        g_clear_pointer(&reader->paths, paths_free);
    hooks_losses_warn(context, store_tree(reader, end_ticks, true));
    if (reader->standby.pid)
        writer_checkpoint(session->builder->writer, NULL);
    standby_dismiss(&reader->standby);

    g_clear_pointer(&reader->paths, paths_free);
    g_clear_pointer(&reader->tree, shared_tree_free);
    revisions_free(reader->revisions);
    g_ptr_array_unref(reader->threads);
    g_hash_table_unref(reader->slotless);
    hook_samples_free(reader->samples);
    redirects_retire(reader->redirects);
    permits_free(reader->permits);
    hooks_memory_free(context->memory);
    g_ptr_array_unref(context->names);
    g_free(context->hooks);
    g_free(reader);
}

#include "record/sources/hooks_read_window.h"

static bool is_slow_enough(const Scout *scout, uint64_t ticks, int64_t least_ticks)
{
    return MAX(0, (int64_t)(ticks - scout->start.ticks) - scout->paused_ticks) >= least_ticks;
}

static void scout_record(HookedThread *thread, uint64_t record, uint64_t ticks, int64_t least_ticks)
{
    Scout *scout = &thread->scout;
    ProbeKind kind = probe_record_kind(record);
    uint32_t number = record & PROBE_NUMBER_MASK;
    if (kind == PROBE_ENTER || kind == PROBE_RESUME) {
        scout->depth++;
        if (!scout->trigger_depth && kind == PROBE_ENTER &&
            hooks_context_hook(thread->context, number)->uses & HOOK_TRIGGER) {
            scout->trigger_depth = scout->depth;
            scout->paused_ticks = 0;
            scout->start = (Bound){ticks, scout->position};
        }
        return;
    }
    if (kind == PROBE_EXIT)
        scout->depth -= scout->depth > 0;
    else if (kind == PROBE_DEPTH)
        scout->depth = MIN(scout->depth, number);
    else if (kind == PROBE_PAUSE)
        scout->paused_ticks = MIN(scout->paused_ticks + probe_pause_ticks(number), INT64_MAX / 2);
    if (scout->depth >= scout->trigger_depth)
        return;
    if (is_slow_enough(scout, ticks, least_ticks))
        scout->end = (Bound){ticks, scout->position + 1};
    else
        scout->trigger_depth = 0;
}

/* Stops at the end of the first call that was slow enough. */
static void scout_thread(HookedThread *thread, uint64_t until_ticks, int64_t least_ticks)
{
    Scout *scout = &thread->scout;
    uint64_t end = thread->spool_position + thread->spool->len;
    for (; scout->position < end && !scout->end.ticks; scout->position++) {
        uint64_t record = *hooked_thread_word(thread, scout->position);
        int64_t later_ticks = probe_record_ticks_after(record, until_ticks);
        if (later_ticks > 0 && probe_record_kind(record) < PROBE_CHARGE)
            break;
        scout_record(thread, record, until_ticks + later_ticks, least_ticks);
    }
}

/* A call that is over comes before those that may yet turn out too quick. */
static bool is_better(const Scout *scout, const Window *window)
{
    if (!window->thread)
        return true;
    if (!scout->end.ticks != !window->end.ticks)
        return scout->end.ticks;
    return scout->start.ticks < window->start.ticks;
}

static Window window_of(HookedThread *thread, uint64_t ticks, int64_t least_ticks)
{
    const Scout *scout = &thread->scout;
    return (Window){scout->start, scout->end, thread,
                    scout->end.ticks || is_slow_enough(scout, ticks, least_ticks)};
}

static bool is_stored(const HookedThread *thread, const Window *stored)
{
    return thread == stored->thread && thread->scout.trigger_depth &&
           thread->scout.start.position == stored->start.position;
}

static Window find_call(HooksContext *context, GPtrArray *threads, uint64_t ticks,
                        const Window *stored)
{
    int64_t least_ticks =
        (int64_t)((double)context->session->options->slower_than_ns / context->tick_ns);
    Window found = {0};
    bool has_stored = false;
    for (guint index = 0; index < threads->len; index++) {
        HookedThread *thread = threads->pdata[index];
        Scout *scout = &thread->scout;
        /* Its start has been stored as part of another window. */
        if (scout->trigger_depth && !is_stored(thread, stored) &&
            scout->start.position < thread->position)
            *scout = (Scout){.position = scout->position, .depth = scout->depth};
        scout_thread(thread, ticks, least_ticks);
        if (is_stored(thread, stored) ||
            (scout->trigger_depth && !has_stored && is_better(scout, &found)))
            found = window_of(thread, ticks, least_ticks);
        has_stored |= is_stored(thread, stored);
    }
    return found;
}

bool window_find(HooksContext *context, GPtrArray *threads, uint64_t ticks, const Window *stored,
                 Window *found)
{
    if (context->session->options->function) {
        *found = find_call(context, threads, ticks, stored);
        return true;
    }
    /* Once there is an end, the start stays. */
    const ProbeMemory *shared = context->memory->shared;
    uint64_t end_ticks = SHARED(shared->window_end_ticks);
    uint64_t start_ticks = SHARED(shared->window_start_ticks);
    *found = (Window){.start = {start_ticks, ANY_POSITION},
                      .end = {start_ticks ? end_ticks : 0, ANY_POSITION},
                      .is_sure = start_ticks && end_ticks};
    return start_ticks != PROBE_WINDOW_OPENING;
}

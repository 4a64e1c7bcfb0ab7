#include "record/calls/window.h"

static bool is_slow_enough(const Scout *scout, uint64_t ticks, int64_t least_ticks)
{
    return MAX(0, (int64_t)(ticks - scout->start.ticks) - scout->paused_ticks) >= least_ticks;
}

/* A call that was suspended may return on any thread. */
typedef struct LateReturn {
    uint64_t fiber;
    const HookedThread *thread;
    Bound end;
} LateReturn;

typedef struct Search {
    uint64_t until_ticks;
    int64_t least_ticks;
    GArray *late_returns;
} Search;

static void note_return(Scout *scout, Bound end, int64_t least_ticks)
{
    scout->suspended_fiber = 0;
    if (is_slow_enough(scout, end.ticks, least_ticks))
        scout->end = end;
    else
        scout->trigger_depth = 0;
}

static void scout_entry(HookedThread *thread, uint64_t record, uint64_t ticks)
{
    Scout *scout = &thread->scout;
    scout->depth++;
    if (!(hooks_context_hook(thread->context, record)->uses & HOOK_TRIGGER) || scout->resumed_depth)
        return;
    if (probe_record_kind(record) == PROBE_RESUME) {
        scout->resumed_depth = scout->depth;
    } else if (!scout->trigger_depth) {
        scout->trigger_depth = scout->depth;
        scout->paused_ticks = 0;
        scout->start = (Bound){ticks, scout->position};
    }
}

static void scout_exit(HookedThread *thread, const Search *search, uint64_t ticks,
                       bool is_suspended)
{
    Scout *scout = &thread->scout;
    Bound end = {ticks, scout->position + 1};
    if (scout->depth < scout->resumed_depth) {
        scout->resumed_depth = 0;
        if (!is_suspended)
            g_array_append_vals(search->late_returns, &(LateReturn){scout->fiber, thread, end}, 1);
    }
    if (scout->depth >= scout->trigger_depth || scout->suspended_fiber)
        return;
    if (is_suspended && scout->fiber)
        scout->suspended_fiber = scout->fiber;
    else
        note_return(scout, end, search->least_ticks);
}

static void scout_record(HookedThread *thread, const Search *search, uint64_t record,
                         uint64_t ticks)
{
    Scout *scout = &thread->scout;
    ProbeKind kind = probe_record_kind(record);
    uint32_t number = record & PROBE_NUMBER_MASK;
    if (kind == PROBE_ENTER || kind == PROBE_RESUME) {
        scout_entry(thread, record, ticks);
    } else if (kind == PROBE_EXIT || kind == PROBE_DEPTH) {
        scout->depth =
            kind == PROBE_EXIT ? scout->depth - (scout->depth > 0) : MIN(scout->depth, number);
        scout_exit(thread, search, ticks, kind == PROBE_EXIT && number);
    } else if (kind == PROBE_PAUSE) {
        scout->paused_ticks = MIN(scout->paused_ticks + probe_pause_ticks(number), INT64_MAX / 2);
    } else if (kind == PROBE_REBASE && number == PROBE_FIBER) {
        scout->fiber = record >> PROBE_TICKS_SHIFT;
    }
}

/* Stops at the end of the first call that was slow enough. */
static void scout_thread(HookedThread *thread, const Search *search)
{
    Scout *scout = &thread->scout;
    uint64_t end = thread->spool_position + thread->spool->len;
    for (; scout->position < end && !scout->end.ticks; scout->position++) {
        uint64_t record = *hooked_thread_word(thread, scout->position);
        int64_t later_ticks = probe_record_ticks_after(record, search->until_ticks);
        if (later_ticks > 0 && probe_record_kind(record) < PROBE_CHARGE)
            break;
        scout_record(thread, search, record, search->until_ticks + later_ticks);
    }
}

static void find_late_return(HookedThread *thread, const Search *search)
{
    Scout *scout = &thread->scout;
    Bound end = {UINT64_MAX, ANY_POSITION};
    for (guint index = 0; scout->suspended_fiber && index < search->late_returns->len; index++) {
        const LateReturn *late = &g_array_index(search->late_returns, LateReturn, index);
        if (late->fiber == scout->suspended_fiber && late->end.ticks > scout->start.ticks &&
            late->end.ticks < end.ticks)
            end = (Bound){late->end.ticks,
                          late->thread == thread ? late->end.position : ANY_POSITION};
    }
    if (end.ticks != UINT64_MAX)
        note_return(scout, end, search->least_ticks);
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
    double least_ticks = (double)context->session->options->slower_than_ns / context->tick_ns;
    g_autoptr(GArray) late_returns = g_array_new(false, false, sizeof(LateReturn));
    Search search = {ticks, (int64_t)MIN(least_ticks, 0x1p62), late_returns};
    FOR_EACH_POINTER (HookedThread, thread, threads) {
        Scout *scout = &thread->scout;
        /* A call is forfeit if its start has been stored as part of another window. */
        if (!is_stored(thread, stored) && scout->start.position < thread->position) {
            scout->trigger_depth = 0;
            scout->suspended_fiber = 0;
            scout->end.ticks = 0;
        }
        scout_thread(thread, &search);
    }
    Window found = {0};
    FOR_EACH_POINTER (HookedThread, thread, threads) {
        find_late_return(thread, &search);
        if (is_stored(thread, stored))
            return window_of(thread, ticks, search.least_ticks);
        if (thread->scout.trigger_depth && is_better(&thread->scout, &found))
            found = window_of(thread, ticks, search.least_ticks);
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

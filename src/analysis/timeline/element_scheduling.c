/* Explains waits and context switches. The roles that it adds:
 *
 *   wait       the wait from which the thread last came back, if that is not the element itself
 *   readier    the thread that ended the wait, as it ran then, with its stack at that moment
 *   cause      a wait of that readier which held ours up; then one of its readier, and so on
 *   outgoing   the thread that left the core, as it was afterwards
 *   incoming   the thread that took the core, with the stack at which it went on */
#include "analysis/timeline/element_table.h"
#include "analysis/timeline/lookup.h"

#define CAUSE_LIMIT 8

static bool was_woken_by_thread(const ThreadStateRow *wait)
{
    return wait->waker_kind == WAKER_THREAD && wait->waker_thread_id != 0;
}

/* A readier's own wait counts as a cause if it took up most of ours. */
static void add_causes(Table *table, const Filter *filter, ThreadStateRow wait)
{
    Span held_up = wait.span;
    for (int i = 0; i < CAUSE_LIMIT && was_woken_by_thread(&wait); i++) {
        if (!lookup_last(filter->capture, wait.waker_thread_id, span_end_ns(&wait.span),
                         THREAD_WAITING, &wait))
            return;
        int64_t overlap_ns = span_end_ns(&wait.span) - MAX(wait.span.start_ns, held_up.start_ns);
        if (2 * overlap_ns <= held_up.duration_ns)
            return;
        element_add_state(table, filter, "cause", &wait);
    }
}

static void add_readier(Table *table, const Filter *filter, const ThreadStateRow *wait)
{
    if (!was_woken_by_thread(wait))
        return;
    int64_t time_ns = span_end_ns(&wait->span);
    ThreadStateRow running = {.span = {wait->waker_thread_id, time_ns, 0}, .cpu = -1};
    lookup_last(filter->capture, wait->waker_thread_id, time_ns, THREAD_RUNNING, &running);
    element_add_state(table, filter, "readier", &running);
    element_set_stack(table, wait->waker_stack_id);
}

static void add_last_wait(Table *table, const Filter *filter, const ThreadStateRow *state)
{
    ThreadStateRow wait;
    if (lookup_last(filter->capture, state->span.lane, state->span.start_ns, THREAD_WAITING,
                    &wait)) {
        element_add_state(table, filter, "wait", &wait);
        add_readier(table, filter, &wait);
    }
}

void element_explain_state(Table *table, const Filter *filter, const ThreadStateRow *state)
{
    element_add_state(table, filter, "element", state);
    if (state->state == THREAD_WAITING) {
        add_readier(table, filter, state);
        add_causes(table, filter, *state);
    } else {
        add_last_wait(table, filter, state);
    }
    element_add_parents(table, filter, &state->span, INT64_MAX);
}

/* A thread that was preempted was readied by nobody, so only the wait just before counts. */
static void add_incoming(Table *table, const Filter *filter, const ThreadStateRow *running)
{
    Capture *capture = filter->capture;
    int64_t thread_id = running->span.lane;
    ThreadStateRow before = {0};
    lookup_state(capture, thread_id, running->span.start_ns - 1, &before);
    element_add_state(table, filter, "incoming", running);
    element_set_stack(table, before.stack_id);
    if (before.state == THREAD_READY)
        lookup_state(capture, thread_id, before.span.start_ns - 1, &before);
    if (before.state == THREAD_WAITING) {
        element_add_state(table, filter, "wait", &before);
        add_readier(table, filter, &before);
    }
}

void element_describe_switch(Table *table, const Filter *filter, const void *row)
{
    const ThreadStateRow *state = row;
    Capture *capture = filter->capture;
    int64_t time_ns = state->span.start_ns;
    element_add_state(table, filter, "element", state);

    CoreRunRow run;
    ThreadStateRow other;
    if (state->state == THREAD_RUNNING) {
        if (lookup_run(capture, state->cpu, time_ns - 1, &run) &&
            span_end_ns(&run.span) == time_ns &&
            lookup_state(capture, run.thread_id, time_ns, &other))
            element_add_state(table, filter, "outgoing", &other);
        add_incoming(table, filter, state);
    } else {
        element_add_state(table, filter, "outgoing", state);
        if (lookup_run(capture, state->cpu, time_ns, &run) && run.span.start_ns == time_ns &&
            lookup_state(capture, run.thread_id, time_ns, &other) && other.state == THREAD_RUNNING)
            add_incoming(table, filter, &other);
    }
}

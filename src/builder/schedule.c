#include "builder/schedule.h"

#include "builder/locks.h"
#include "builder/stacks_watch.h"

static void write_state(Builder *builder, const Thread *thread, const ThreadStateRow *state,
                        void (*add)(Writer *, StreamKind, const void *))
{
    add(builder->writer, STREAM_THREAD_STATES, state);
    if (state->state == THREAD_RUNNING && state->cpu >= 0) {
        CoreRunRow run = {{state->cpu, state->span.start_ns, state->span.duration_ns},
                          thread->row.id,
                          thread->row.process_id};
        add(builder->writer, STREAM_CORE_RUNS, &run);
    }
    if (thread->schedule.lock) {
        LockWaitRow wait = {.span = state->span,
                            .thread_id = thread->row.id,
                            .stack_id = state->stack_id,
                            .holder_thread_id = state->holder_thread_id,
                            .waker_thread_id = state->waker_thread_id,
                            .waker_stack_id = state->waker_stack_id,
                            .truncated = state->truncated};
        locks_add_wait(builder->locks, thread->schedule.lock, &wait, add);
    }
}

/* Returns when the state ended: cores' records can be a little out of order, but a thread's rows
 * must not overlap. */
static int64_t close_state(Builder *builder, Thread *thread, int64_t time_ns)
{
    ThreadSchedule *schedule = &thread->schedule;
    if (!schedule->known)
        return MAX(time_ns, builder->start_ns);
    Span *span = &schedule->open.span;
    span->duration_ns = MAX(time_ns - span->start_ns, 0);
    write_state(builder, thread, &schedule->open, writer_add);
    if (schedule->open.state == THREAD_READY)
        schedule->ready_ns += span->duration_ns;
    if (builder->on_wait && schedule->open.state == THREAD_WAITING)
        builder->on_wait(builder->wait_context, thread, &schedule->open);
    schedule->known = false;
    return span_end_ns(span);
}

static void open_state(Thread *thread, const ThreadStateRow *state, int64_t time_ns)
{
    ThreadSchedule *schedule = &thread->schedule;
    schedule->open = *state;
    schedule->open.span = (Span){thread->row.id, time_ns, 0};
    schedule->lock = state->lock_id ? schedule->next_lock : NULL;
    schedule->known = true;
    schedule->noted_round = 0;
    if (state->state == THREAD_RUNNING)
        off_core_return(&schedule->off_core, time_ns);
    else
        off_core_leave(&schedule->off_core, time_ns, thread->claim_count > 0);
}

static bool is_in_state(const Thread *thread, ThreadState state)
{
    return thread->schedule.known && thread->schedule.open.state == state;
}

void schedule_wake(Builder *builder, Thread *thread, const ThreadStateRow *wake)
{
    ThreadStateRow *open = &thread->schedule.open;
    if (!is_in_state(thread, THREAD_WAITING)) {
        thread->schedule.early_wake = *wake;
        return;
    }
    open->waker_kind = wake->waker_kind;
    open->waker_thread_id = wake->waker_thread_id;
    open->waker_stack_id = wake->waker_stack_id;
    ThreadStateRow ready = {.state = THREAD_READY, .cpu = open->cpu, .stack_id = open->stack_id};
    open_state(thread, &ready, close_state(builder, thread, wake->span.start_ns));
}

static void note_sighting(const Thread *thread, SightingKind kind, int64_t time_ns,
                          int64_t stack_id)
{
    if (thread->process->code)
        process_code_note_sighting(thread->process->code,
                                   (Sighting){kind, thread->row.id, .time_ns = time_ns}, stack_id);
}

void schedule_enter(Builder *builder, Thread *thread, const ThreadStateRow *state)
{
    ThreadSchedule *schedule = &thread->schedule;
    if (thread->process->held || thread->row.end_ns)
        return;
    if (state->state == THREAD_RUNNING) {
        /* A wake can overtake the switch of a thread that has already decided to sleep. */
        if (is_in_state(thread, THREAD_WAITING) && schedule->early_wake.waker_kind)
            schedule_wake(builder, thread, &schedule->early_wake);
        schedule->early_wake.waker_kind = WAKER_UNKNOWN;
    }
    open_state(thread, state, close_state(builder, thread, state->span.start_ns));
    note_sighting(thread, state->state == THREAD_RUNNING ? SIGHTING_ON_CORE : SIGHTING_OFF_CORE,
                  state->span.start_ns, state->stack_id);
}

void schedule_forget(Thread *thread)
{
    ThreadSchedule *schedule = &thread->schedule;
    off_core_return(&schedule->off_core, schedule->open.span.start_ns);
    schedule->known = false;
    schedule->early_wake.waker_kind = WAKER_UNKNOWN;
}

void schedule_end(Builder *builder, Thread *thread, int64_t time_ns, bool truncated)
{
    thread->schedule.open.truncated = truncated;
    if (thread->schedule.accounted_ns && is_in_state(thread, THREAD_RUNNING))
        time_ns = MIN(time_ns, thread->schedule.accounted_ns);
    close_state(builder, thread, time_ns);
}

void schedule_note_unfinished(Builder *builder, Thread *thread)
{
    ThreadSchedule *schedule = &thread->schedule;
    if (!schedule->known || schedule->noted_round == writer_note_round(builder->writer))
        return;
    ThreadStateRow state = schedule->open;
    state.truncated = true;
    write_state(builder, thread, &state, writer_add_unfinished);
    schedule->noted_round = writer_note_round(builder->writer);
}

void schedule_sample(Builder *builder, Thread *thread, int64_t time_ns, int cpu, int64_t stack_id)
{
    Process *process = thread->process;
    if (process->held)
        return;
    writer_add(builder->writer, STREAM_SAMPLES,
               &(SampleRow){{thread->row.id, time_ns, 0}, cpu, stack_id});
    stacks_keep_code(builder->stacks, stack_id);
    note_sighting(thread, SIGHTING_SAMPLE, time_ns, stack_id);

    Registry *registry = builder->registry;
    process->sample_count++;
    if (process->in_tree && !process->row.is_title &&
        (!registry->busiest || process->sample_count > registry->busiest->sample_count)) {
        process_unref(registry->busiest);
        registry->busiest = g_rc_box_acquire(process);
    }
}

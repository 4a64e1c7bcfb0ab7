#include "analysis/explain/critical_path.h"

#include "analysis/events/fiber.h"
#include "analysis/explain/hold.h"
#include "analysis/explain/job.h"
#include "analysis/gpu/gpu.h"
#include "analysis/locks/holders.h"
#include "analysis/query/label.h"
#include "analysis/scheduling/wait.h"
#include "base/each.h"
#include "store/streams/system_calls.h"

/* Finds the innermost event of one thread, at times that only rise. */
typedef struct EventCursor {
    Scan *scan;
    const EventRow *next;
    GArray *open; /* of EventRow, outermost first */
} EventCursor;

/* Finds what holds one thread up, at times that only rise. */
typedef struct HoldCursor {
    GArray *holds;
    guint first; /* the holds before this index are over */
} HoldCursor;

typedef struct Walk {
    const Filter *filter;
    StepVisitor *visit;
    void *context;
} Walk;

const char *step_kind_name(PathStepKind kind)
{
    static const char *const names[] = {"running",  "ready",  "core",  "thread",    "disk",
                                        "timer",    "lock",   "other", "file",      "gpu",
                                        "gpu work", "driver", "queue", "suspended", "unknown"};
    return names[kind];
}

const char *step_lane_label(const Filter *filter, const PathStep *step)
{
    if (step->kind == STEP_ON_GPU)
        return gpu_queue_label(filter, step->queue_id);
    return step->span.lane ? label_thread(filter, step->span.lane) : "GPU";
}

int64_t step_hidden_process(const Filter *filter, const PathStep *step)
{
    int64_t process_id = capture_lane(filter->capture, step->span.lane).process_id;
    return filter_has_process(filter, process_id) ? 0 : process_id;
}

static void close_events(EventCursor *cursor, int64_t time_ns)
{
    GArray *open = cursor->open;
    while (open->len && span_end_ns(&g_array_index(open, EventRow, open->len - 1).span) <= time_ns)
        g_array_set_size(open, open->len - 1);
}

/* Sets `event`, and returns when the answer changes, which is after `time_ns`. */
static int64_t innermost_event(EventCursor *cursor, int64_t time_ns, EventRow *event)
{
    for (; cursor->next && cursor->next->span.start_ns <= time_ns;
         cursor->next = scan_next(cursor->scan)) {
        close_events(cursor, cursor->next->span.start_ns);
        g_array_append_val(cursor->open, *cursor->next);
    }
    close_events(cursor, time_ns);
    GArray *open = cursor->open;
    *event = open->len ? g_array_index(open, EventRow, open->len - 1) : (EventRow){0};
    event->more_arguments = NULL;
    int64_t until_ns = cursor->next ? cursor->next->span.start_ns : TIME_LIMIT_NS;
    return open->len ? MIN(until_ns, span_end_ns(&event->span)) : until_ns;
}

static PathStepKind kind_of(const ThreadStateRow *row, int depth)
{
    if (row->state != THREAD_WAITING)
        return row->state == THREAD_RUNNING ? STEP_RUNNING : STEP_READY;
    /* A kernel thread may end a wait for the disk, but that thread is not the wait's cause. */
    if (wait_reason(row) == REASON_DISK)
        return STEP_FOR_DISK;
    /* Whoever ended a wait for a lock may have taken it only a moment before. A capture that does
     * not tell a futex's use has nothing better than the waker. */
    if (wait_reason(row) == REASON_LOCK &&
        (row->lock_kind || row->system_call != SYSTEM_CALL_futex))
        return STEP_FOR_LOCK;
    if (row->waker_kind == WAKER_THREAD && row->waker_thread_id &&
        depth < CRITICAL_PATH_DEPTH_LIMIT)
        return STEP_FOR_THREAD;
    return row->waker_kind == WAKER_TIMER ? STEP_FOR_TIMER : STEP_FOR_OTHER;
}

static void visit_holder(const Walk *walk, PathStep *step, int64_t thread_id, int64_t end_ns)
{
    step->other_thread_id = thread_id;
    step->span.duration_ns = MAX(end_ns - step->span.start_ns, 0);
    if (step->span.duration_ns > 0)
        walk->visit(step, walk->context);
    step->span.start_ns += step->span.duration_ns;
}

static void walk_core(const Walk *walk, PathStep step)
{
    Span on_core = {step.state.cpu, step.span.start_ns, step.span.duration_ns};
    Selection selection = selection_of_span(STREAM_CORE_RUNS, &on_core);
    g_autoptr(Scan) scan = scan_new(walk->filter->capture, &selection);
    step.kind = STEP_CORE_TAKEN;
    step.depth++;
    for (const CoreRunRow *run; (run = scan_next(scan));) {
        visit_holder(walk, &step, 0, run->span.start_ns);
        visit_holder(walk, &step, run->thread_id, MIN(span_end_ns(&run->span), selection.to_ns));
    }
    visit_holder(walk, &step, 0, selection.to_ns);
}

static void walk_span(const Walk *walk, const Span *span, int depth);

/* Takes the part up to `end_ns` off the start of `rest`, and returns it on that lane. */
static Span take_until(Span *rest, int64_t lane_id, int64_t end_ns)
{
    Span part = {lane_id, rest->start_ns, CLAMP(end_ns - rest->start_ns, 0, rest->duration_ns)};
    rest->start_ns += part.duration_ns;
    rest->duration_ns -= part.duration_ns;
    return part;
}

static void walk_until(const Walk *walk, Span *rest, int64_t lane_id, int64_t end_ns, int depth)
{
    Span part = take_until(rest, lane_id, end_ns);
    if (part.duration_ns > 0)
        walk_span(walk, &part, depth);
}

/* Follows a wait into the thread that ended it. If that ran a job, the path leads through whoever
 * queued the job, the queue, and the job itself, on whichever threads it ran. */
static void walk_awaited(const Walk *walk, const PathStep *wait)
{
    Capture *capture = walk->filter->capture;
    int64_t waker_id = wait->other_thread_id;
    int depth = wait->depth + 1;
    Span rest = wait->span;
    Job job;
    /* The holder of a lock is followed itself, whatever job it was given meanwhile. */
    bool has_holder = wait->state.lock_id && wait_reason(&wait->state) == REASON_LOCK;
    if (!has_holder && depth < CRITICAL_PATH_DEPTH_LIMIT &&
        job_find(capture, &wait->state.span, waker_id, &job)) {
        walk_until(walk, &rest, job.source_thread_id ?: waker_id, job.queued.start_ns, depth);
        PathStep queued = {.span = take_until(&rest, job.queued.lane, span_end_ns(&job.queued)),
                           .kind = STEP_QUEUED,
                           .depth = depth,
                           .state.span = job.queued,
                           .event = job.event};
        if (queued.span.duration_ns > 0) {
            walk->visit(&queued, walk->context);
            walk_span(walk, &queued.span, depth + 1);
        }
        if (thread_at(capture, job.event.span.lane, job.event.span.start_ns))
            walk_until(walk, &rest, job.event.span.lane, span_end_ns(&job.event.span), depth);
    }
    walk_until(walk, &rest, waker_id, TIME_LIMIT_NS, depth);
}

static void walk_batch(const Walk *walk, const GpuStretch *stretch, int depth)
{
    Selection selection = selection_of_span(STREAM_GPU_EVENTS, &stretch->span);
    g_autoptr(Scan) scan = scan_new(walk->filter->capture, &selection);
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(EventRow));
    EventCursor labels = {scan, scan_next(scan), open};
    PathStep step = {.span.start_ns = selection.from_ns,
                     .kind = STEP_ON_GPU,
                     .depth = depth,
                     .queue_id = stretch->span.lane};
    for (Span *span = &step.span; span->start_ns < selection.to_ns;
         span->start_ns = span_end_ns(span)) {
        int64_t change_ns = innermost_event(&labels, span->start_ns, &step.event);
        span->duration_ns = MIN(change_ns, selection.to_ns) - span->start_ns;
        step.event = step.event.id ? step.event : stretch->work;
        walk->visit(&step, walk->context);
    }
}

static void walk_gpu(const Walk *walk, int64_t work_id, const Span *span, int depth)
{
    g_autoptr(GArray) stretches = gpu_stretches_new(walk->filter->capture, work_id, span);
    for (guint i = stretches->len; i-- > 0;) {
        const GpuStretch *stretch = &g_array_index(stretches, GpuStretch, i);
        if (stretch->kind == STRETCH_OF_WORK) {
            walk_batch(walk, stretch, depth);
            continue;
        }
        PathStep step = {.span = {0, stretch->span.start_ns, stretch->span.duration_ns},
                         .kind = stretch->span.lane ? STEP_FOR_THREAD : STEP_IN_DRIVER,
                         .depth = depth,
                         .other_thread_id = stretch->span.lane};
        walk->visit(&step, walk->context);
        if (step.kind == STEP_FOR_THREAD)
            walk_span(walk, &stretch->span, depth + 1);
    }
}

/* Returns the hold at the step's start, if there is one, and lowers `until_ns` to when that
 * changes. */
static const Hold *find_hold(HoldCursor *cursor, const PathStep *step, int64_t *until_ns)
{
    const Hold *holds = (const Hold *)cursor->holds->data;
    int64_t time_ns = step->span.start_ns;
    bool awaits_ring = step->state.system_call == SYSTEM_CALL_io_uring_enter;
    while (cursor->first < cursor->holds->len && span_end_ns(&holds[cursor->first].span) <= time_ns)
        cursor->first++;
    for (guint i = cursor->first; i < cursor->holds->len && holds[i].span.start_ns < *until_ns;
         i++) {
        const Span *span = &holds[i].span;
        if (span_end_ns(span) <= time_ns || (holds[i].only_while_waiting && !awaits_ring))
            continue;
        bool has_begun = span->start_ns <= time_ns;
        *until_ns = MIN(*until_ns, has_begun ? span_end_ns(span) : span->start_ns);
        return has_begun ? &holds[i] : NULL;
    }
    return NULL;
}

static void apply_hold(PathStep *step, const Hold *hold)
{
    step->kind = hold->operation ? STEP_IN_FILE : STEP_FOR_GPU;
    step->operation = hold->operation;
    step->other_thread_id = 0;
    step->state.stack_id = hold->stack_id ? hold->stack_id : step->state.stack_id;
}

/* Visits `whole` up to `end_ns`, cut wherever its innermost event or its hold changes. */
static void visit_pieces(const Walk *walk, EventCursor *events, HoldCursor *holds,
                         const PathStep *whole, int64_t end_ns)
{
    for (int64_t time_ns = whole->span.start_ns;
         time_ns < end_ns && !filter_cancelled(walk->filter);) {
        PathStep step = *whole;
        step.span.start_ns = time_ns;
        int64_t change_ns = innermost_event(events, time_ns, &step.event);
        time_ns = MIN(change_ns, end_ns);
        const Hold *hold = step.kind == STEP_READY ? NULL : find_hold(holds, &step, &time_ns);
        step.span.duration_ns = time_ns - step.span.start_ns;
        if (hold)
            apply_hold(&step, hold);
        walk->visit(&step, walk->context);
        if (step.kind == STEP_READY)
            walk_core(walk, step);
        if (step.kind == STEP_FOR_THREAD)
            walk_awaited(walk, &step);
        if (hold && !hold->operation)
            walk_gpu(walk, step.depth + 2 <= CRITICAL_PATH_DEPTH_LIMIT ? hold->work_id : 0,
                     &step.span, step.depth + 1);
    }
}

/* Visits a wait for a lock up to `end_ns`, cut wherever the known holder changes. */
static void visit_lock_wait(const Walk *walk, EventCursor *events, HoldCursor *holds, PathStep step,
                            int64_t end_ns)
{
    g_autoptr(GArray) holders = lock_holders_new(walk->filter->capture, &step.state);
    step.state.waker_kind = WAKER_THREAD;
    FOR_EACH (const LockHolder, holder, holders) {
        int64_t until_ns = MIN(span_end_ns(&holder->span), end_ns);
        bool follows = holder->span.lane && holder->span.lane != step.span.lane &&
                       step.depth < CRITICAL_PATH_DEPTH_LIMIT;
        step.kind = follows ? STEP_FOR_THREAD : STEP_FOR_LOCK;
        step.other_thread_id = step.state.waker_thread_id = follows ? holder->span.lane : 0;
        step.state.waker_stack_id = holder->stack_id;
        visit_pieces(walk, events, holds, &step, until_ns);
        step.span.start_ns = MAX(step.span.start_ns, until_ns);
    }
}

/* Visits a running step, as a wait wherever the thread spins on a lock. */
static void visit_running(const Walk *walk, EventCursor *events, HoldCursor *holds, PathStep step,
                          int64_t end_ns)
{
    Span span = {step.span.lane, step.span.start_ns, end_ns - step.span.start_ns};
    g_autoptr(GArray) spins = lock_spins_new(walk->filter->capture, &span);
    FOR_EACH (const ThreadStateRow, spin, spins) {
        visit_pieces(walk, events, holds, &step, spin->span.start_ns);
        PathStep wait = step;
        wait.span.start_ns = MAX(step.span.start_ns, spin->span.start_ns);
        wait.state = *spin;
        step.span.start_ns = CLAMP(span_end_ns(&spin->span), wait.span.start_ns, end_ns);
        visit_lock_wait(walk, events, holds, wait, step.span.start_ns);
    }
    visit_pieces(walk, events, holds, &step, end_ns);
}

/* `stretch` lies on a thread, and `lane_id` has the thread's events throughout it. */
static void walk_thread(const Walk *walk, Span stretch, int64_t lane_id, int depth)
{
    const Span *span = &stretch;
    if (span->duration_ns == 0)
        return;
    Selection selection = selection_of_span(STREAM_EVENTS, span);
    selection.lanes = &lane_id;
    g_autoptr(Scan) event_scan = scan_new(walk->filter->capture, &selection);
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(EventRow));
    EventCursor events = {event_scan, scan_next(event_scan), open};
    selection = selection_of_span(STREAM_THREAD_STATES, span);
    g_autoptr(Scan) states = scan_new(walk->filter->capture, &selection);

    g_autoptr(GArray) all_holds = holds_new(walk->filter, span);
    HoldCursor holds = {all_holds, 0};

    const ThreadStateRow *row = scan_next(states);
    for (int64_t time_ns = span->start_ns;
         time_ns < selection.to_ns && !filter_cancelled(walk->filter);) {
        PathStep step = {.span = {span->lane, time_ns, 0}, .kind = STEP_UNKNOWN, .depth = depth};
        int64_t end_ns = row ? row->span.start_ns : selection.to_ns;
        if (row && row->span.start_ns <= time_ns) {
            step.state = *row;
            step.kind = kind_of(row, depth);
            step.other_thread_id = step.kind == STEP_FOR_THREAD ? row->waker_thread_id : 0;
            end_ns = span_end_ns(&row->span);
            row = scan_next(states);
        }
        /* A ready thread was queued on the core that it then got. */
        if (step.kind == STEP_READY && row && row->state == THREAD_RUNNING)
            step.state.cpu = row->cpu;
        end_ns = CLAMP(end_ns, time_ns, selection.to_ns);
        if (step.kind == STEP_FOR_LOCK)
            visit_lock_wait(walk, &events, &holds, step, end_ns);
        else if (step.kind == STEP_RUNNING && has_exact_holds(walk->filter->capture))
            visit_running(walk, &events, &holds, step, end_ns);
        else
            visit_pieces(walk, &events, &holds, &step, end_ns);
        time_ns = end_ns;
    }
}

/* `thread_id` resumes the fiber at `resume_ns`; it is 0 if none does. */
static void walk_suspended(const Walk *walk, Span span, int64_t thread_id, int64_t resume_ns,
                           int depth)
{
    if (span.duration_ns == 0)
        return;
    PathStep step = {.span = span,
                     .kind = STEP_SUSPENDED,
                     .depth = depth,
                     .state.span = {span.lane, span.start_ns, resume_ns - span.start_ns},
                     .other_thread_id = depth < CRITICAL_PATH_DEPTH_LIMIT ? thread_id : 0};
    Selection selection =
        selection_of_lane(STREAM_EVENTS, &span.lane, span.start_ns, span.start_ns);
    g_autoptr(Scan) scan = scan_new(walk->filter->capture, &selection);
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(EventRow));
    innermost_event(&(EventCursor){scan, scan_next(scan), open}, span.start_ns, &step.event);
    walk->visit(&step, walk->context);
    if (step.other_thread_id)
        walk_awaited(walk, &step);
}

static void walk_fiber(const Walk *walk, Span rest, int depth)
{
    Selection selection =
        selection_of_lane(STREAM_FIBER_RUNS, &rest.lane, rest.start_ns, TIME_LIMIT_NS);
    g_autoptr(Scan) scan = scan_new(walk->filter->capture, &selection);
    for (const FiberRunRow *next; rest.duration_ns > 0 && (next = scan_next(scan));) {
        FiberRunRow run = *next;
        walk_suspended(walk, take_until(&rest, rest.lane, run.span.start_ns), run.thread_id,
                       run.span.start_ns, depth);
        walk_thread(walk, take_until(&rest, run.thread_id, span_end_ns(&run.span)), rest.lane,
                    depth);
    }
    walk_suspended(walk, rest, 0, span_end_ns(&rest), depth);
}

static void walk_span(const Walk *walk, const Span *span, int depth)
{
    Span rest = *span;
    if (lane_dictionary(rest.lane) == STREAM_LANES) {
        walk_fiber(walk, rest, depth);
        return;
    }
    Selection selection = selection_of_span(STREAM_THREAD_FIBERS, span);
    g_autoptr(Scan) scan = scan_new(walk->filter->capture, &selection);
    for (const ThreadFiberRow *next; !filter_cancelled(walk->filter) && (next = scan_next(scan));) {
        ThreadFiberRow run = *next;
        walk_thread(walk, take_until(&rest, rest.lane, run.span.start_ns), rest.lane, depth);
        walk_thread(walk, take_until(&rest, rest.lane, span_end_ns(&run.span)), run.fiber_lane_id,
                    depth);
    }
    walk_thread(walk, rest, rest.lane, depth);
}

void critical_path_walk(const Filter *filter, const Span *span, StepVisitor *visit, void *context)
{
    walk_span(&(Walk){filter, visit, context}, span, 0);
}

/* Infers the turns of a main loop from the wait that recurs at one stack: the idle wait. A turn
 * runs from the end of one idle wait to the start of the next. Waits are held until the next
 * checkpoint, so that the first turns are judged with some knowledge of the later ones. */
#include "base/duration.h"
#include "record/frames/series.h"
#include "record/sampler/observation.h"
#include "record/source.h"
#include "store/streams/system_calls.h"
#include "symbols/binary/address_space.h"

#define FEWEST_IDLE_WAITS 5
#define PLACE_LIMIT 16
#define HELD_WAIT_LIMIT 4096
#define THREAD_LIMIT 256

/* Without BPF, waits are found by looking, so a shorter one may have no system call and no stack.
 */
#define SURELY_SEEN_NS (2 * ROUND_NS)

/* Where a thread waits. A process without stacks has only the system call. */
typedef struct Place {
    int64_t stack_id;
    int64_t system_call;
    int64_t count; /* of its waits; without BPF, of those that are surely seen */
    int64_t total_ns;
    int64_t first_ns;
    int64_t last_ns;
    double score; /* the time that was waited there, weighted; it fades at each checkpoint */
} Place;

typedef struct Wait {
    int64_t stack_id;
    int64_t system_call;
    int64_t start_ns;
    int64_t end_ns;
    int64_t off_core_ns; /* the thread's total at the start */
    int64_t ready_ns;    /* its total of time ready at the end */
} Wait;

typedef struct Loop {
    Thread *thread; /* counted */
    Place places[PLACE_LIMIT];
    Place *idle; /* NULL until one has recurred */
    GArray *waits;
} Loop;

typedef struct LoopSource {
    Session *session;
    GHashTable *loops; /* by Thread */
} LoopSource;

/* How likely a wait in this call is a loop's idle wait; 0 if it never is. A wait for a lock is not,
 * since leaving it out of the turn could leave out the cause of a slow one. */
static int weight_of(int64_t system_call, bool on_titles_main_thread)
{
    switch (system_call) {
    case SYSTEM_CALL_epoll_wait:
    case SYSTEM_CALL_epoll_pwait:
    case SYSTEM_CALL_epoll_pwait2:
    case SYSTEM_CALL_io_uring_enter:
        return 16;
    case SYSTEM_CALL_poll:
    case SYSTEM_CALL_ppoll:
    case SYSTEM_CALL_select:
    case SYSTEM_CALL_pselect6:
    case SYSTEM_CALL_accept:
    case SYSTEM_CALL_accept4:
        return 4;
    case SYSTEM_CALL_nanosleep:
    case SYSTEM_CALL_clock_nanosleep:
    case SYSTEM_CALL_read:
    case SYSTEM_CALL_recvfrom:
    case SYSTEM_CALL_recvmsg:
    case SYSTEM_CALL_recvmmsg:
    case SYSTEM_CALL_msgrcv:
    case SYSTEM_CALL_mq_timedreceive:
    case SYSTEM_CALL_rt_sigtimedwait:
        return on_titles_main_thread;
    default:
        return 0;
    }
}

static bool has_better_frames(const Session *session)
{
    const Frames *frames = session->frames;
    return frames_report_count(frames, SITE_MARK) || frames_report_count(frames, SITE_PRESENT) ||
           (!session->options->brackets &&
            writer_row_count(session->builder->writer, STREAM_EVENTS));
}

/* A place that is new takes the room of the one with the lowest score. */
static Place *place_of(Loop *loop, const Wait *wait)
{
    Place *weakest = NULL;
    for (Place *place = loop->places; place < loop->places + PLACE_LIMIT; place++) {
        if (place->stack_id == wait->stack_id && place->system_call == wait->system_call)
            return place;
        if (place != loop->idle && (!weakest || place->score < weakest->score))
            weakest = place;
    }
    *weakest = (Place){
        .stack_id = wait->stack_id, .system_call = wait->system_call, .first_ns = wait->start_ns};
    return weakest;
}

/* A wait whose stack was shed under load is known by its system call. One that the sampler came too
 * late for has neither, and is most likely of the usual kind. */
static bool is_at(const Place *place, const Wait *wait)
{
    return !wait->system_call || (wait->system_call == place->system_call &&
                                  (wait->stack_id == place->stack_id || !wait->stack_id));
}

/* The idle wait gets another stack when an interpreter specialises its call, or a JIT compiler
 * compiles the loop. Like waits then recur at the later place, and no more at the earlier one. */
static bool succeeds(const Place *later, const Place *earlier)
{
    if (later->count < FEWEST_IDLE_WAITS || !earlier->count ||
        later->system_call != earlier->system_call || later->first_ns <= earlier->last_ns)
        return false;
    int64_t later_mean_ns = later->total_ns / later->count;
    int64_t earlier_mean_ns = earlier->total_ns / earlier->count;
    return later_mean_ns < 2 * earlier_mean_ns && earlier_mean_ns < 2 * later_mean_ns;
}

static bool is_idle(const Loop *loop, const Wait *wait)
{
    for (const Place *place = loop->places; place < loop->places + PLACE_LIMIT; place++) {
        if (is_at(place, wait) && (place == loop->idle || succeeds(loop->idle, place)))
            return true;
    }
    return false;
}

static void store_turns(const Session *session, Loop *loop)
{
    for (Place *place = loop->places; place < loop->places + PLACE_LIMIT; place++) {
        if (place->count >= FEWEST_IDLE_WAITS &&
            (!loop->idle || place->score > 2 * loop->idle->score || succeeds(place, loop->idle)))
            loop->idle = place;
    }
    bool is_full = loop->waits->len >= HELD_WAIT_LIMIT;
    bool is_wanted = !has_better_frames(session);
    /* The waits after the last idle one are kept, since they may turn out to be idle too. */
    guint done_count = is_full || !is_wanted ? loop->waits->len : 0;
    for (guint i = 0; is_wanted && loop->idle && i < loop->waits->len; i++) {
        const Wait *wait = &g_array_index(loop->waits, Wait, i);
        if (!is_idle(loop, wait))
            continue;
        frames_end_turn(session->frames, loop->thread, wait->start_ns, wait->off_core_ns);
        frames_begin_turn(session->frames, loop->thread, wait->end_ns,
                          wait->off_core_ns + wait->end_ns - wait->start_ns);
        done_count = MAX(done_count, i + 1);
    }
    g_array_remove_range(loop->waits, 0, done_count);
}

/* Wine waits in this way for each reply of its server, and for a lock or an event. */
static bool is_wine_request(const Process *process, int64_t system_call)
{
    return (system_call == SYSTEM_CALL_read || system_call == SYSTEM_CALL_recvmsg) &&
           process->code && process_code_space(process->code)->wine;
}

/* The sampler cannot tell how much of the time between two looks was the end of the wait that it
 * saw first. That wait takes it, unless the two are long enough to be two idle waits. Nor can it
 * tell where the time ready lay, so that does not part them. */
static bool extend_idle_wait(Loop *loop, const Span *missed)
{
    Wait *last = loop->waits->len ? &g_array_index(loop->waits, Wait, loop->waits->len - 1) : NULL;
    if (!last || !last->system_call)
        return false;
    int64_t ready_ns = loop->thread->schedule.ready_ns - last->ready_ns;
    if (missed->start_ns - last->end_ns - ready_ns > ROUND_NS / 4)
        return false;
    Place *place = place_of(loop, last);
    if (2 * (span_end_ns(missed) - last->start_ns - ready_ns) * place->count >= 3 * place->total_ns)
        return false;
    last->end_ns = span_end_ns(missed);
    last->ready_ns += ready_ns;
    return true;
}

static void take_wait(void *state, Thread *thread, const ThreadStateRow *row)
{
    LoopSource *source = state;
    const Process *process = thread->process;
    bool on_main_thread = thread->row.tid == process->row.pid;
    /* A descendant has no stacks, so only its waits for descriptors can be told for a loop's. */
    bool is_ours = process->row.is_title || (process->in_tree && on_main_thread);
    int weight = is_ours && !row->wait_flags
                     ? weight_of(row->system_call, on_main_thread && process->row.is_title)
                     : 0;
    bool has_bpf = source->session->privileges->access == ACCESS_BPF;
    bool is_long = row->span.duration_ns >= SURELY_SEEN_NS;
    bool was_missed =
        !has_bpf && is_long && !row->system_call && !row->stack_id && !row->wait_flags;
    if ((!weight && !was_missed) || is_wine_request(process, row->system_call))
        return;
    Loop *loop = g_hash_table_lookup(source->loops, thread);
    if (was_missed && (!loop || extend_idle_wait(loop, &row->span)))
        return;
    if (!loop) {
        if (g_hash_table_size(source->loops) >= THREAD_LIMIT && !process->row.is_title)
            return;
        loop = g_new0(Loop, 1);
        loop->thread = g_rc_box_acquire(thread);
        loop->waits = g_array_new(FALSE, FALSE, sizeof(Wait));
        g_hash_table_insert(source->loops, thread, loop);
    }
    Wait wait = {row->stack_id,
                 row->system_call,
                 row->span.start_ns,
                 span_end_ns(&row->span),
                 frames_off_core_ns(thread, row->span.start_ns),
                 thread->schedule.ready_ns};
    if (weight) {
        Place *place = place_of(loop, &wait);
        place->count += has_bpf || is_long;
        place->total_ns += row->span.duration_ns;
        place->last_ns = row->span.start_ns;
        place->score += (double)weight * row->span.duration_ns;
    }
    g_array_append_val(loop->waits, wait);
    if (loop->waits->len >= HELD_WAIT_LIMIT)
        store_turns(source->session, loop);
}

static gboolean step_loop(G_GNUC_UNUSED void *thread, void *data, void *session)
{
    Loop *loop = data;
    store_turns(session, loop);
    for (Place *place = loop->places; place < loop->places + PLACE_LIMIT; place++)
        place->score *= 0.95;
    return loop->thread->row.end_ns != 0;
}

static void checkpoint(void *state)
{
    LoopSource *source = state;
    g_hash_table_foreach_remove(source->loops, step_loop, source->session);
}

static void loop_free(void *data)
{
    Loop *loop = data;
    thread_unref(loop->thread);
    g_array_unref(loop->waits);
    g_free(loop);
}

static bool start(void *state, Session *session, G_GNUC_UNUSED GError **error)
{
    LoopSource *source = state;
    *source = (LoopSource){session, g_hash_table_new_full(NULL, NULL, NULL, loop_free)};
    session->builder->on_wait = take_wait;
    session->builder->wait_context = source;
    return true;
}

/* The wait that a thread is in at the end closes its last turn. */
static void stop(void *state, G_GNUC_UNUSED int64_t end_ns)
{
    LoopSource *source = state;
    source->session->builder->on_wait = NULL;
    FOR_EACH_VALUE (Loop, loop, source->loops) {
        const ThreadSchedule *schedule = &loop->thread->schedule;
        if (schedule->known && schedule->open.state == THREAD_WAITING)
            take_wait(source, loop->thread, &schedule->open);
    }
    checkpoint(source);
    g_hash_table_unref(source->loops);
}

static bool is_wanted(const Session *session)
{
    return session->options->type == CAPTURE_TIMING && !session->options->frame_function;
}

const Source loop_source = {.state_bytes = sizeof(LoopSource),
                            .is_wanted = is_wanted,
                            .start = start,
                            .checkpoint = checkpoint,
                            .stop = stop};

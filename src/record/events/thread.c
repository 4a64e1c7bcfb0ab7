#include "record/events/thread.h"

#include "builder/tasks.h"
#include "record/events/actions.h"
#include "record/events/brackets.h"
#include "record/frames/series.h"

#define RECORDS_PER_DRAIN 65536
#define STEPS_PER_RUN 256

/* A dormant runtime counts nothing, so the events that were open when a thread joined are known
 * only by their ends. Those stop at the outermost event, whereas a surplus End in a loop recurs.
 * This many series of ends without a begin, with events between the series, are still believed. */
#define OLDER_SERIES_LIMIT 32

/* Losses of one kind, gathered into one row for each drain. */
typedef struct Tally {
    int64_t count;
    int64_t from_ns;
    int64_t to_ns;
} Tally;

struct TitleThread {
    const TitleContext *context;
    TitleStream *stream; /* NULL once finished */
    Thread *thread;      /* this and the next two are set by the first record */
    int64_t id;
    Actor actor;
    Brackets *brackets; /* the session's */
    ClockSegment segment;
    int64_t latest_ns;
    int64_t off_core_ns;
    int64_t off_core_until_ns;
    uint32_t epoch;
    Tally dropped;
    Tally unmatched;
    bool may_end_older_events; /* that were open when it joined */
    bool has_begun;            /* an event, since its last end without a begin */
    int older_series_count;
    Tally older_ends;
};

void title_context_warn_of_damage(const TitleContext *context)
{
    builder_warn(context->session->builder,
                 "process %ld overwrote the memory that holds its events, so an unknown number are "
                 "lost; look for a stray pointer in it",
                 context->process->row.pid);
}

TitleThread *title_thread_new(const TitleContext *context, TitleStream *stream)
{
    TitleThread *thread = g_new0(TitleThread, 1);
    thread->context = context;
    thread->stream = stream;
    thread->brackets = context->session->brackets;
    thread->latest_ns = context->session->builder->start_ns;
    return thread;
}

void title_thread_free(TitleThread *thread)
{
    g_free(thread);
}

bool title_thread_is_finished(const TitleThread *thread)
{
    return !thread->stream;
}

static void tally_add(Tally *tally, int64_t from_ns, int64_t to_ns, int64_t count)
{
    if (tally->count == 0)
        tally->from_ns = from_ns;
    tally->to_ns = to_ns;
    tally->count += count;
}

static void tally_store(TitleThread *thread, Tally *tally, const char *source)
{
    if (tally->count > 0)
        builder_lose(thread->context->session->builder, source, thread->id, tally->from_ns,
                     tally->to_ns, tally->count);
    tally->count = 0;
}

static G_GNUC_NO_INLINE void take_end_without_begin(TitleThread *thread, int64_t time_ns)
{
    if (!thread->may_end_older_events) {
        moving_work_misuse(thread->context->work)->has_unmatched_end = true;
        tally_add(&thread->unmatched, time_ns, time_ns, 1);
        return;
    }
    tally_add(&thread->older_ends, time_ns, time_ns, 1);
    thread->older_series_count += thread->has_begun;
    thread->has_begun = false;
    if (thread->older_series_count > OLDER_SERIES_LIMIT ||
        thread->older_ends.count > EVENT_DEPTH_LIMIT) {
        thread->may_end_older_events = false;
        thread->unmatched = thread->older_ends;
    }
}

/* Moves the thread's time, which never goes back nor passes `until_ns`. */
static inline int64_t advance(TitleThread *thread, uint64_t ticks, int64_t until_ns)
{
    int64_t time_ns = title_clock_ns(thread->context->clock, &thread->segment, ticks);
    return thread->latest_ns = MAX(MIN(time_ns, until_ns), thread->latest_ns);
}

static inline int64_t off_core_ns(TitleThread *thread, int64_t time_ns)
{
    if (G_UNLIKELY(time_ns >= thread->off_core_until_ns))
        thread->off_core_ns =
            thread_off_core_ns(thread->thread, time_ns, &thread->off_core_until_ns);
    return thread->off_core_ns;
}

static inline int64_t site_id(TitleThread *thread, TitleSite *site)
{
    if (G_UNLIKELY(!site->stored_id || site->stored_epoch != thread->epoch)) {
        title_names_store_site(thread->context->names, site);
        thread->epoch = site->stored_epoch;
    }
    return site->stored_id;
}

static inline void catch_up(TitleThread *thread, int64_t time_ns, uint64_t ticks)
{
    if (G_UNLIKELY(thread->brackets))
        brackets_catch_up(thread->brackets, thread->id, (Moment){time_ns, ticks});
}

/* The same for the lane that takes the thread's events now. */
static inline int64_t lane_off_core_ns(TitleThread *thread, int64_t time_ns)
{
    return off_core_ns(thread, time_ns) + thread->actor.off_core_offset_ns;
}

/* At the limit of depth. Returns false if the event is dropped. Scopes and the events of fibers
 * that nobody announced may be suspended, and not nested. */
static G_GNUC_NO_INLINE bool make_room(TitleThread *thread, uint64_t scope, int64_t time_ns)
{
    Nesting *nesting = thread->actor.current;
    Misuse *misuse = moving_work_misuse(thread->context->work);
    if (scope || misuse->has_unmatched_end)
        nesting_make_room(nesting);
    if (event_lane_depth(nesting->events) < EVENT_DEPTH_LIMIT)
        return true;
    tally_add(&thread->dropped, time_ns, time_ns, 1);
    nesting_add_dropped(nesting, !scope);
    misuse->has_gap |= scope != 0;
    return false;
}

static inline void begin_event(TitleThread *thread, const EventStep *step,
                               const Blob *more_arguments)
{
    EventLane *lane = thread->actor.current->events;
    thread->has_begun = true;
    if (event_lane_depth(lane) >= EVENT_DEPTH_LIMIT && !make_room(thread, step->tag, step->time_ns))
        return;
    event_lane_begin(lane, step->time_ns, lane_off_core_ns(thread, step->time_ns), step->site_id,
                     step->first_argument, more_arguments);
    event_lane_tag(lane, step->tag);
}

static inline void end_event(TitleThread *thread, uint64_t scope, bool is_off_stack,
                             int64_t time_ns)
{
    if (!scope) {
        if (!nesting_end_bare(thread->actor.current,
                              (Ending){time_ns, lane_off_core_ns(thread, time_ns), false}) &&
            !actor_end_on_unknown_stack(&thread->actor, time_ns, off_core_ns(thread, time_ns)))
            take_end_without_begin(thread, time_ns);
    } else if (!actor_end_scope(&thread->actor, scope, is_off_stack, time_ns,
                                off_core_ns(thread, time_ns))) {
        tally_add(&thread->unmatched, time_ns, time_ns, 1);
    }
}

static void take_gap(TitleThread *thread, const TitleRecord *record, int64_t until_ns)
{
    const TitleGap *gap = &record->gap;
    int64_t from_ns = advance(thread, gap->from_ticks, until_ns);
    catch_up(thread, from_ns, gap->from_ticks);
    Ending ending = {from_ns, lane_off_core_ns(thread, from_ns), true};
    for (uint32_t left = MIN(gap->closed_count, 4 * EVENT_DEPTH_LIMIT); left > 0; left--) {
        if (!nesting_end_bare(thread->actor.current, ending))
            break;
    }
    actor_take_gap(&thread->actor, from_ns, off_core_ns(thread, from_ns));
    int64_t to_ns = advance(thread, record->ticks, until_ns);
    tally_add(&thread->dropped, from_ns, to_ns, gap->lost_count);
    tally_store(thread, &thread->dropped, "events");
    nesting_add_dropped(thread->actor.current, gap->opened_count);
}

static void start(TitleThread *thread, const TitleRecord *record, int64_t time_ns)
{
    const TitleContext *context = thread->context;
    g_autofree char *name = g_strdup(record->name);
    thread->thread = registry_claim_thread(context->session, context->process,
                                           (pid_t)record->first_argument, time_ns, name);
    thread->id = thread->thread->row.id;
    /* The first thread of a fork goes on inside its parent's events. */
    bool is_new = thread->thread->row.start_ns > context->joined_ns &&
                  thread->thread->row.tid != context->process->row.pid;
    thread->may_end_older_events = !is_new && !context->has_whole_program;

    /* After an exec, the same thread goes on in new memory. */
    TitleThread *earlier = g_hash_table_lookup(context->threads_by_id, &thread->id);
    if (earlier)
        title_thread_finish(earlier, time_ns);
    g_hash_table_insert(context->threads_by_id, &thread->id, thread);
    actor_init(&thread->actor, context->work, thread->id);
}

static void take_other(TitleThread *thread, const TitleRecord *record, int64_t until_ns)
{
    const TitleContext *context = thread->context;
    Session *session = context->session;
    if (record->kind == TITLE_GAP) {
        take_gap(thread, record, until_ns);
        return;
    }
    int64_t time_ns = advance(thread, record->ticks, until_ns);
    if (record->kind == TITLE_MARKER && record->site->color == TITLE_FRAME_MARK_COLOR) {
        frames_mark(session->frames, thread->thread, time_ns, SITE_MARK, record->site->format);
    } else if (record->kind == TITLE_MARKER) {
        catch_up(thread, time_ns, record->ticks);
        writer_add(session->builder->writer, STREAM_MARKERS,
                   &(MarkerRow){.span = {thread->id, time_ns, 0},
                                .site_id = site_id(thread, record->site),
                                .first_argument = record->first_argument,
                                .more_arguments = record->more_arguments});
    } else if (record->kind == TITLE_COUNTER) {
        int64_t id = title_names_counter_id(context->names, context->process->row.id, record->site);
        writer_add(session->builder->writer, STREAM_COUNTERS,
                   &(CounterRow){{id, time_ns, 0}, record->value});
    } else if (record->kind == TITLE_GPU) {
        gpu_title_add(context->gpu, &(GpuOrigin){time_ns, thread->id, off_core_ns(thread, time_ns)},
                      record->words, record->word_count);
    } else if (record->kind == TITLE_ACTION) {
        catch_up(thread, time_ns, record->ticks);
        if (!actor_take_action(&thread->actor, &record->action, time_ns,
                               off_core_ns(thread, time_ns)))
            take_end_without_begin(thread, time_ns);
    } else if (record->kind == TITLE_THREAD) {
        start(thread, record, time_ns);
    } else if (record->name[0]) {
        registry_name_thread(session->builder->registry, thread->thread, record->name);
    }
}

/* The record is a begin or an end. */
G_ALWAYS_INLINE static inline void take_event(TitleThread *thread, const TitleRecord *record,
                                              int64_t until_ns)
{
    int64_t time_ns = advance(thread, record->ticks, until_ns);
    catch_up(thread, time_ns, record->ticks);
    if (record->kind == TITLE_BEGIN)
        begin_event(thread,
                    &(EventStep){time_ns, site_id(thread, record->site), record->first_argument,
                                 record->scope},
                    record->more_arguments);
    else
        end_event(thread, record->scope, record->is_off_stack, time_ns);
}

/* Reads the simple records that come next, as long as the thread's caches hold for them and it
 * stays on its core. Returns their number. The argument of an end is whether it is off the stack.
 */
static size_t read_run(TitleThread *thread, int64_t until_ns, uint64_t limit_ticks,
                       EventStep *steps)
{
    TitleStream stream = *thread->stream;
    const ClockSegment segment = thread->segment;
    const uint32_t epoch = thread->epoch;
    const int64_t last_ns = MIN(until_ns, thread->off_core_until_ns - 1);
    const uint64_t *unread = stream.word;
    int64_t latest_ns = thread->latest_ns;
    EventStep *step = steps;
    TitleRecord record;
    while (step < steps + STEPS_PER_RUN &&
           title_stream_read_simple(&stream, limit_ticks, &record)) {
        int64_t time_ns = clock_segment_ns(&segment, record.ticks);
        if (G_UNLIKELY(!clock_segment_holds(&segment, record.ticks) || time_ns < latest_ns ||
                       time_ns > last_ns))
            break;
        if (record.kind == TITLE_END)
            *step++ = (EventStep){time_ns, 0, record.is_off_stack, record.scope};
        else if (G_LIKELY(record.site->stored_id && record.site->stored_epoch == epoch))
            *step++ =
                (EventStep){time_ns, record.site->stored_id, record.first_argument, record.scope};
        else
            break;
        latest_ns = time_ns;
        unread = stream.word;
    }
    thread->stream->word = unread;
    thread->latest_ns = latest_ns;
    return step - steps;
}

/* The bulk of a busy thread. Returns how many records it took. */
static G_GNUC_NO_INLINE size_t take_run(TitleThread *thread, int64_t until_ns, uint64_t limit_ticks)
{
    EventStep steps[STEPS_PER_RUN];
    size_t count = read_run(thread, until_ns, limit_ticks, steps);
    for (size_t i = 0; i < count; i++) {
        const Nesting *nesting = thread->actor.current;
        size_t taken =
            nesting->absent->len > 0
                ? 0
                : event_lane_take_steps(nesting->events, steps + i, count - i,
                                        thread->off_core_ns + thread->actor.off_core_offset_ns);
        i += taken;
        thread->has_begun |= taken > 0;
        if (i == count)
            break;
        if (steps[i].site_id)
            begin_event(thread, &steps[i], NULL);
        else
            end_event(thread, steps[i].tag, steps[i].first_argument, steps[i].time_ns);
    }
    return count;
}

/* Returns TITLE_READ if there may be more. Otherwise `*last` is what came with the status. */
static TitleStatus take_records(TitleThread *thread, int64_t until_ns, const TitleLimit *limit,
                                TitleRecord *last)
{
    TitleStream *stream = thread->stream;
    uint64_t limit_ticks = limit->ticks;
    for (int left = RECORDS_PER_DRAIN; left > 0; left--) {
        TitleRecord simple; /* apart from the other, so that it can live in registers */
        if (title_stream_read_simple(stream, limit_ticks, &simple)) {
            take_event(thread, &simple, until_ns);
            if (!thread->brackets)
                left -= (int)take_run(thread, until_ns, limit_ticks);
            continue;
        }
        TitleStatus status = title_stream_read(stream, limit, last);
        if (status != TITLE_READ)
            return status;
        if (last->kind == TITLE_BEGIN || last->kind == TITLE_END)
            take_event(thread, last, until_ns);
        else
            take_other(thread, last, until_ns);
    }
    return TITLE_READ;
}

static void close_lane(TitleThread *thread, int64_t end_ns, bool has_exited)
{
    g_clear_pointer(&thread->stream, title_stream_free);
    if (!thread->thread)
        return;
    thread->off_core_until_ns = 0;
    catch_up(thread, end_ns, 0);
    actor_finish(&thread->actor, end_ns, off_core_ns(thread, end_ns), has_exited);
    if (thread->brackets)
        brackets_cut_events(thread->brackets, thread->id, end_ns, off_core_ns(thread, end_ns));
    g_hash_table_remove(thread->context->threads_by_id, &thread->id);
    registry_release_thread(thread->context->session->builder->registry, thread->thread,
                            has_exited ? end_ns : 0);
}

void title_thread_store_losses(TitleThread *thread)
{
    tally_store(thread, &thread->dropped, "events");
    tally_store(thread, &thread->unmatched, "unmatched end");
}

TitleStatus title_thread_drain(TitleThread *thread, int64_t until_ns, const TitleLimit *limit,
                               uint64_t *reached_ticks)
{
    if (!thread->stream)
        return TITLE_EXITED;
    Session *session = thread->context->session;
    thread->epoch = writer_epoch(session->builder->writer);
    thread->off_core_until_ns = 0;
    TitleRecord record;
    TitleStatus status = take_records(thread, until_ns, limit, &record);

    if (status == TITLE_HELD) {
        *reached_ticks = record.ticks;
    } else if (status == TITLE_READ) {
        *reached_ticks = title_clock_ticks(thread->context->clock, thread->latest_ns);
    } else if (status == TITLE_EXITED) {
        close_lane(thread, advance(thread, record.ticks, until_ns), true);
    } else if (status == TITLE_DAMAGED) {
        title_context_warn_of_damage(thread->context);
        tally_add(&thread->dropped, thread->latest_ns, MAX(until_ns, thread->latest_ns), 1);
        close_lane(thread, thread->latest_ns, false);
    }
    return status;
}

void title_thread_finish(TitleThread *thread, int64_t end_ns)
{
    const TitleContext *context = thread->context;
    TitleLimit limit = {.ticks = title_clock_ticks(context->clock, end_ns), .is_final = true};
    /* The bound is for a title that keeps writing records with old times. */
    size_t rounds = context->memory_bytes / sizeof(uint64_t) / RECORDS_PER_DRAIN + 1;
    while (rounds-- > 0 && title_thread_drain(thread, end_ns, &limit, &(uint64_t){0}) == TITLE_READ)
        continue;
    title_thread_store_losses(thread);
    if (!thread->stream)
        return;

    /* It ran no destructor: it was killed, or the process exited or replaced its program. */
    int64_t ends_ns[] = {thread->thread ? thread->thread->row.end_ns : 0, context->process->exec_ns,
                         context->process->row.end_ns};
    for (size_t index = 0; index < G_N_ELEMENTS(ends_ns); index++) {
        if (ends_ns[index] > thread->latest_ns)
            end_ns = MIN(end_ns, ends_ns[index]);
    }
    close_lane(thread, MAX(end_ns, thread->latest_ns), false);
}

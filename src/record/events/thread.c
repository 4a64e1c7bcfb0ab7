#include "record/events/thread.h"

#include "builder/tasks.h"
#include "record/events/brackets.h"
#include "record/frames/series.h"

#define RECORDS_PER_DRAIN 65536
#define STEPS_PER_RUN 256

/* A dormant runtime counts nothing, so the events that were open when a thread joined are known
 * only by their ends. Those stop at the outermost event, whereas a surplus End in a loop recurs.
 * This many series of ends without a begin, with events between the series, are still believed. */
#define OLDER_SERIES_LIMIT 32

/* Events that were dropped while `depth` others were open, and whose ends must be dropped too. */
typedef struct Phantoms {
    int depth;
    int64_t count;
} Phantoms;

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
    EventLane *lane;
    Brackets *brackets; /* the session's */
    ClockSegment segment;
    int64_t latest_ns;
    int64_t off_core_ns;
    int64_t off_core_until_ns;
    uint32_t epoch;
    GArray *phantoms; /* innermost last */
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
    thread->phantoms = g_array_new(false, false, sizeof(Phantoms));
    return thread;
}

void title_thread_free(TitleThread *thread)
{
    g_array_unref(thread->phantoms);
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

static bool end_phantom(TitleThread *thread)
{
    Phantoms *innermost = &g_array_index(thread->phantoms, Phantoms, thread->phantoms->len - 1);
    if (innermost->depth != event_lane_depth(thread->lane))
        return false;
    if (--innermost->count == 0)
        g_array_set_size(thread->phantoms, thread->phantoms->len - 1);
    return true;
}

/* Returns false if nothing was open. */
static inline bool end_event(TitleThread *thread, int64_t time_ns, uint64_t ticks, bool truncated)
{
    if (G_UNLIKELY(thread->brackets))
        brackets_catch_up(thread->brackets, thread->id, (Moment){time_ns, ticks});
    if (G_UNLIKELY(thread->phantoms->len > 0) && end_phantom(thread))
        return true;
    if (G_UNLIKELY(thread->brackets))
        return brackets_end_event(thread->brackets, thread->id, thread->lane, time_ns,
                                  off_core_ns(thread, time_ns), truncated);
    return event_lane_end(thread->lane, time_ns, off_core_ns(thread, time_ns), truncated);
}

static void take_gap(TitleThread *thread, const TitleRecord *record, int64_t until_ns)
{
    const TitleGap *gap = &record->gap;
    int64_t from_ns = advance(thread, gap->from_ticks, until_ns);
    for (uint32_t left = MIN(gap->closed_count, 4 * EVENT_DEPTH_LIMIT); left > 0; left--) {
        if (!end_event(thread, from_ns, gap->from_ticks, true))
            break;
    }
    int64_t to_ns = advance(thread, record->ticks, until_ns);
    tally_add(&thread->dropped, from_ns, to_ns, gap->lost_count);
    tally_store(thread, &thread->dropped, "events");

    Phantoms phantoms = {event_lane_depth(thread->lane), gap->opened_count};
    if (phantoms.count > 0 && thread->phantoms->len < EVENT_DEPTH_LIMIT)
        g_array_append_val(thread->phantoms, phantoms);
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
    thread->lane = event_lane_new(context->session->builder->writer, thread->id);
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
    if (record->kind == TITLE_BEGIN) {
        thread->has_begun = true;
        int64_t time_ns = advance(thread, record->ticks, until_ns);
        if (G_UNLIKELY(thread->brackets))
            brackets_catch_up(thread->brackets, thread->id, (Moment){time_ns, record->ticks});
        if (!event_lane_begin(thread->lane, time_ns, off_core_ns(thread, time_ns),
                              site_id(thread, record->site), record->first_argument,
                              record->more_arguments))
            tally_add(&thread->dropped, time_ns, time_ns, 1);
    } else {
        int64_t time_ns = advance(thread, record->ticks, until_ns);
        if (!end_event(thread, time_ns, record->ticks, false))
            take_end_without_begin(thread, time_ns);
    }
}

/* Reads the simple records that come next, as long as the thread's caches hold for them and it
 * stays on its core. Returns their number. */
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
            *step++ = (EventStep){.time_ns = time_ns};
        else if (G_LIKELY(record.site->stored_id && record.site->stored_epoch == epoch))
            *step++ = (EventStep){time_ns, record.site->stored_id, record.first_argument};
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
        size_t taken =
            event_lane_take_steps(thread->lane, steps + i, count - i, thread->off_core_ns);
        i += taken;
        thread->has_begun |= taken > 0 || steps[i].site_id;
        if (i == count)
            break;
        int64_t time_ns = steps[i].time_ns;
        if (!steps[i].site_id) {
            if (!event_lane_end(thread->lane, time_ns, thread->off_core_ns, false))
                take_end_without_begin(thread, time_ns);
        } else if (!event_lane_begin(thread->lane, time_ns, thread->off_core_ns, steps[i].site_id,
                                     steps[i].first_argument, NULL)) {
            tally_add(&thread->dropped, time_ns, time_ns, 1);
        }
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
            if (!thread->brackets && thread->phantoms->len == 0)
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
    event_lane_finish(thread->lane, end_ns, off_core_ns(thread, end_ns));
    g_hash_table_remove(thread->context->threads_by_id, &thread->id);
    registry_release_thread(thread->context->session->builder->registry, thread->thread,
                            has_exited ? end_ns : 0);
}

bool title_thread_drain(TitleThread *thread, int64_t until_ns, const TitleLimit *limit)
{
    if (!thread->stream)
        return false;
    Session *session = thread->context->session;
    thread->epoch = writer_epoch(session->builder->writer);
    thread->off_core_until_ns = 0;
    TitleRecord record;
    TitleStatus status = take_records(thread, until_ns, limit, &record);

    if (status == TITLE_DAMAGED) {
        title_context_warn_of_damage(thread->context);
        tally_add(&thread->dropped, thread->latest_ns, MAX(until_ns, thread->latest_ns), 1);
    }
    tally_store(thread, &thread->dropped, "events");
    tally_store(thread, &thread->unmatched, "unmatched end");
    if (status == TITLE_EXITED)
        close_lane(thread, advance(thread, record.ticks, until_ns), true);
    else if (status == TITLE_DAMAGED)
        close_lane(thread, thread->latest_ns, false);
    return status == TITLE_READ;
}

void title_thread_finish(TitleThread *thread, int64_t end_ns)
{
    const TitleContext *context = thread->context;
    TitleLimit limit = {.ticks = title_clock_ticks(context->clock, end_ns), .is_final = true};
    /* The bound is for a title that keeps writing records with old times. */
    size_t rounds = context->memory_bytes / sizeof(uint64_t) / RECORDS_PER_DRAIN + 1;
    while (rounds-- > 0 && title_thread_drain(thread, end_ns, &limit))
        continue;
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

#include "record/frames/series.h"

#include "store/event_names/arguments.h"

#define SERIES_LIMIT 4096
#define RIVAL_LIMIT 32

typedef struct Series {
    Process *process; /* counted */
    Thread *thread;   /* counted; of a loop only */
    SiteSource source;
    char *name;
    int64_t site_id;
    uint32_t site_epoch;
    int64_t count;
    EventRow open; /* its id is 0 between frames */
    int64_t off_core_ns;
    uint32_t noted_round;
    uint64_t key;                 /* of the presents that are followed */
    uint64_t rivals[RIVAL_LIMIT]; /* the other keys that have come since */
    int rival_count;
} Series;

struct Frames {
    Builder *builder;
    GHashTable *series; /* a set */
    int64_t report_counts[SITE_SOURCE_COUNT];
};

static guint series_hash(const void *data)
{
    const Series *series = data;
    return g_direct_hash(series->thread ?: (void *)series->process) ^ g_str_hash(series->name);
}

static gboolean series_equal(const void *left, const void *right)
{
    const Series *a = left, *b = right;
    return a->process == b->process && a->thread == b->thread && a->source == b->source &&
           g_str_equal(a->name, b->name);
}

static void series_free(void *data)
{
    Series *series = data;
    if (series->thread)
        thread_unref(series->thread);
    process_unref(series->process);
    g_free(series->name);
    g_free(series);
}

Frames *frames_new(Builder *builder)
{
    Frames *frames = g_new0(Frames, 1);
    frames->builder = builder;
    frames->series = g_hash_table_new_full(series_hash, series_equal, series_free, NULL);
    return frames;
}

/* NULL past the limit. */
static Series *series_of(Frames *frames, Thread *thread, SiteSource source, const char *name)
{
    Series wanted = {thread->process, source == SITE_LOOP ? thread : NULL, source,
                     .name = (char *)name};
    Series *series = g_hash_table_lookup(frames->series, &wanted);
    if (series)
        return series;
    if (g_hash_table_size(frames->series) >= SERIES_LIMIT) {
        builder_warn(
            frames->builder,
            "Only %d series of frames are kept; give tickscope_frame the same name each time.",
            SERIES_LIMIT);
        return NULL;
    }
    series = g_memdup2(&wanted, sizeof wanted);
    series->name = g_strdup(name);
    series->process = g_rc_box_acquire(thread->process);
    series->thread = wanted.thread ? g_rc_box_acquire(thread) : NULL;
    g_hash_table_add(frames->series, series);
    return series;
}

static int64_t site_of(Writer *writer, Series *series)
{
    if (series->site_id && series->site_epoch == writer_epoch(writer))
        return series->site_id;
    g_autoptr(GString) format = g_string_new(series->name);
    g_string_replace(format, "%", "%%", 0);
    g_string_append(format, format->len                      ? " %d"
                            : series->source == SITE_PRESENT ? PRESENT_FORMAT
                            : series->source == SITE_LOOP    ? LOOP_TURN_FORMAT
                                                             : MAIN_SERIES_FORMAT);
    series->site_id = writer_new_id(writer, STREAM_SITES);
    series->site_epoch = writer_epoch(writer);
    writer_add(writer, STREAM_SITES,
               &(SiteRow){series->site_id, 0, series->source, format->str,
                          (const char[]){ARGUMENT_INT32, '\0'}});
    return series->site_id;
}

static void begin_frame(Frames *frames, Series *series, const Thread *thread, int64_t time_ns,
                        int64_t off_core_ns)
{
    frames->report_counts[series->source]++;
    series->count++;
    /* A frame between presents has the number of the present that ends it. */
    series->open = (EventRow){.span = {thread->row.id, time_ns, 0},
                              .id = writer_new_id(frames->builder->writer, STREAM_EVENTS),
                              .depth = -1,
                              .first_argument = series->count + (series->source == SITE_PRESENT)};
    series->off_core_ns = off_core_ns;
    series->noted_round = 0;
}

static void end_frame(Frames *frames, Series *series, int64_t thread_id, int64_t time_ns,
                      int64_t off_core_ns)
{
    EventRow *row = &series->open;
    if (!row->id)
        return;
    row->span.duration_ns = MAX(time_ns - row->span.start_ns, 0);
    if (row->span.lane == thread_id)
        row->stall_ns = CLAMP(off_core_ns - series->off_core_ns, 0, row->span.duration_ns);
    row->span.lane = thread_id;
    row->site_id = site_of(frames->builder->writer, series);
    writer_add(frames->builder->writer, STREAM_TITLE_FRAMES, row);
    row->id = 0;
}

int64_t frames_off_core_ns(const Thread *thread, int64_t time_ns)
{
    /* The history's own cursor stays where the reader of events needs it. */
    OffCore history = thread->schedule.off_core;
    history.cursor = history.count;
    return off_core_total_ns(&history, time_ns, &(int64_t){0});
}

static void turn_over(Frames *frames, Series *series, const Thread *thread, int64_t time_ns)
{
    /* Threads are read one after another, so a mark may be older than the last. */
    time_ns = MAX(time_ns, series->open.span.start_ns);
    int64_t off_core_ns = frames_off_core_ns(thread, time_ns);
    end_frame(frames, series, thread->row.id, time_ns, off_core_ns);
    begin_frame(frames, series, thread, time_ns, off_core_ns);
}

void frames_mark(Frames *frames, Thread *thread, int64_t time_ns, SiteSource source,
                 const char *name)
{
    Series *series = series_of(frames, thread, source, name);
    if (series)
        turn_over(frames, series, thread, time_ns);
}

void frames_present(Frames *frames, Thread *thread, int64_t time_ns, uint64_t key)
{
    Series *series = series_of(frames, thread, SITE_PRESENT, "");
    if (!series)
        return;
    bool leads = !series->key || key == series->key;
    for (int i = 0; !leads && i < MIN(series->rival_count, RIVAL_LIMIT); i++)
        leads = series->rivals[i] == key;
    if (!leads) {
        series->rivals[series->rival_count++ % RIVAL_LIMIT] = key;
        series->rival_count -= series->rival_count == 2 * RIVAL_LIMIT ? RIVAL_LIMIT : 0;
        return;
    }
    series->key = key;
    series->rival_count = 0;
    turn_over(frames, series, thread, time_ns);
}

void frames_begin_turn(Frames *frames, Thread *thread, int64_t time_ns, int64_t off_core_ns)
{
    Series *series = series_of(frames, thread, SITE_LOOP, "");
    if (series)
        begin_frame(frames, series, thread, time_ns, off_core_ns);
}

void frames_end_turn(Frames *frames, Thread *thread, int64_t time_ns, int64_t off_core_ns)
{
    Series *series = series_of(frames, thread, SITE_LOOP, "");
    if (series)
        end_frame(frames, series, thread->row.id, time_ns, off_core_ns);
}

int64_t frames_report_count(const Frames *frames, SiteSource source)
{
    return frames->report_counts[source];
}

static gboolean has_ended(void *data, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
    const Series *series = data;
    return series->process->row.end_ns || (series->thread && series->thread->row.end_ns);
}

/* A turn's end may never be reported, since turns are given up for better frames. */
static bool is_open(const Series *series)
{
    return series->open.id && series->source != SITE_LOOP && !has_ended((void *)series, NULL, NULL);
}

/* A process's last marks are read after its end is known, but not this long after. */
#define LATE_MARK_NS INT64_C(5000000000)

static gboolean is_spent(void *data, void *value, void *context)
{
    const Series *series = data;
    int64_t end_ns = series->process->row.end_ns;
    return series->thread ? has_ended(data, value, context) && !series->open.id
                          : end_ns && end_ns + LATE_MARK_NS < g_get_monotonic_time() * 1000;
}

void frames_checkpoint(Frames *frames)
{
    Writer *writer = frames->builder->writer;
    g_hash_table_foreach_remove(frames->series, is_spent, NULL);
    FOR_EACH_VALUE (Series, series, frames->series) {
        if (!is_open(series) || series->noted_round == writer_note_round(writer))
            continue;
        EventRow row = series->open;
        row.site_id = site_of(writer, series);
        row.truncated = true;
        writer_add_unfinished(writer, STREAM_TITLE_FRAMES, &row);
        series->noted_round = writer_note_round(writer);
    }
}

/* What follows a process's last present or mark is its exit, and no frame. */
void frames_finish(Frames *frames, int64_t end_ns)
{
    FOR_EACH_VALUE (Series, series, frames->series) {
        series->open.truncated = true;
        const Process *process = series->process;
        if (is_open(series) && series->open.span.start_ns < end_ns &&
            (!process->polled || procfs_stat_live_process(process->row.pid, &(ProcStat){0})))
            end_frame(frames, series, series->open.span.lane, end_ns, series->off_core_ns);
    }
    g_hash_table_unref(frames->series);
    g_free(frames);
}

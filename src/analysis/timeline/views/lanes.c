/* The lanes of the timeline and what each holds: the threads and counters of each visible process,
 * the title first, and then the cores. */
#include <inttypes.h>
#include <math.h>

#include "analysis/query/label.h"
#include "analysis/query/view.h"
#include "analysis/scheduling/core_class.h"
#include "analysis/timeline/tracks.h"
#include "store/streams/schema.h"

#define CORE_LIMIT 4096

static const Column columns[] = {
    {"kind", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"lane", "Lane", COLUMN_ID, COLUMN_SHOWN},
    {"name", "Name", COLUMN_TEXT, COLUMN_SHOWN},
    {"process_id", "Process id", COLUMN_ID, COLUMN_LINK},
    {"tid", "tid", COLUMN_ID, COLUMN_SHOWN},
    {"event_rows", "Event depths", COLUMN_COUNT, COLUMN_SHOWN},
    {"has_markers", "Markers", COLUMN_FLAG, COLUMN_SHOWN},
    {"has_states", "Scheduling", COLUMN_FLAG, COLUMN_SHOWN},
    {"has_samples", "Samples", COLUMN_FLAG, COLUMN_SHOWN},
    {"low", "Lowest", COLUMN_REAL, COLUMN_SHOWN},
    {"high", "Highest", COLUMN_REAL, COLUMN_SHOWN},
    /* A counter's, when several are visible. A thread has it in its name. */
    {"process", "Process", COLUMN_TEXT, COLUMN_SHOWN},
    /* A row that has these is one more band of its lane. */
    {"track", "Track", COLUMN_TEXT, COLUMN_SHOWN},
    {"rows", "Rows", COLUMN_COUNT, COLUMN_SHOWN},
    /* By which events and links name the lane. */
    {"lane_id", "Lane id", COLUMN_ID, COLUMN_SHOWN},
    /* The band's, if it has just one; the view "spans" takes this name. */
    {"stream", "Stream", COLUMN_TEXT, COLUMN_EXTRA},
};

typedef struct Lane {
    bool is_counter;
    int64_t id;
    int64_t process_id;
    bool in_title;
    bool is_main_thread;
    const char *name;
    int64_t event_rows;
    bool has_markers;
    bool has_states;
    bool has_samples;
    double low;
    double high;
} Lane;

typedef struct Survey {
    const Filter *filter;
    Lane *lanes; /* the filter's threads, then its counters */
    StreamKind kind;
    int64_t event_rows; /* the most of any thread */
    int64_t core_count;
    bool has_samples;
} Survey;

static void note_core(Survey *survey, int64_t core)
{
    if (core >= survey->core_count && core < CORE_LIMIT)
        survey->core_count = core + 1;
}

static bool note_thread(const Summary *summary, const void *longest, void *context)
{
    Survey *survey = context;
    int place = id_set_find(survey->filter->thread_ids, summary->span.lane);
    if (place < 0)
        return true;
    Lane *lane = &survey->lanes[place];
    lane->has_markers |= survey->kind == STREAM_MARKERS;
    lane->has_states |= survey->kind == STREAM_THREAD_STATES;
    if (survey->kind == STREAM_SAMPLES) {
        lane->has_samples = survey->has_samples = true;
        note_core(survey, ((const SampleRow *)longest)->cpu);
    }
    if (survey->kind == STREAM_EVENTS) {
        int64_t rows = CLAMP(((const EventRow *)longest)->depth, 0, TRACK_ROW_LIMIT - 1) + 1;
        lane->event_rows = MAX(lane->event_rows, rows);
        survey->event_rows = MAX(survey->event_rows, rows);
    }
    return !filter_cancelled(survey->filter);
}

static bool note_counter(const Summary *summary, const void *longest G_GNUC_UNUSED, void *context)
{
    Survey *survey = context;
    Lane *lane = &survey->lanes[survey->filter->thread_ids->len +
                                id_set_find(survey->filter->counter_ids, summary->span.lane)];
    lane->low = isfinite(summary->low) ? fmin(lane->low, summary->low) : lane->low;
    lane->high = isfinite(summary->high) ? fmax(lane->high, summary->high) : lane->high;
    return !filter_cancelled(survey->filter);
}

static bool note_run(const Summary *summary, const void *longest G_GNUC_UNUSED, void *context)
{
    note_core(context, summary->span.lane);
    return true;
}

static void survey_streams(Survey *survey)
{
    static const struct {
        StreamKind kind;
        SummaryVisitor *note;
    } streams[] = {{STREAM_EVENTS, note_thread},        {STREAM_MARKERS, note_thread},
                   {STREAM_THREAD_STATES, note_thread}, {STREAM_SAMPLES, note_thread},
                   {STREAM_COUNTERS, note_counter},     {STREAM_CORE_RUNS, note_run}};
    const Filter *filter = survey->filter;
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        survey->kind = streams[i].kind;
        Selection selection = filter_selection(filter, survey->kind);
        scan_summaries(filter->capture, &selection, MAX(1, filter->to_ns - filter->from_ns),
                       streams[i].note, survey);
    }
}

static Lane thread_lane(const Filter *filter, int64_t id)
{
    const ThreadRow *thread = capture_thread(filter->capture, id);
    const ProcessRow *process = capture_process(filter->capture, thread->process_id);
    return (Lane){.id = id,
                  .process_id = thread->process_id,
                  .in_title = process->is_title,
                  .is_main_thread = thread->tid == process->pid,
                  .name = label_thread(filter, id)};
}

static Lane counter_lane(const Filter *filter, int64_t id)
{
    const CounterNameRow *counter = capture_counter_name(filter->capture, id);
    return (Lane){.is_counter = true,
                  .id = id,
                  .process_id = counter->process_id,
                  .in_title = capture_process(filter->capture, counter->process_id)->is_title,
                  .name = counter->name,
                  .low = NAN,
                  .high = NAN};
}

/* Within a process: threads with events, counters, threads with samples, and the idle rest. */
static int interest(const Lane *lane)
{
    if (lane->event_rows > 0)
        return lane->is_main_thread ? 5 : 4;
    if (lane->is_counter)
        return 3;
    return lane->has_samples || lane->has_markers ? 1 + lane->is_main_thread : 0;
}

static int compare_lanes(const void *a, const void *b)
{
    const Lane *first = a, *second = b;
    return COMPARE(second->in_title, first->in_title) ?: COMPARE(first->process_id, second->process_id) ?: COMPARE(interest(second), interest(first)) ?: COMPARE(first->id, second->id);
}

static void add_lane(Table *table, const Filter *filter, const Lane *lane)
{
    bool has_values = lane->is_counter && lane->low <= lane->high;
    bool names_process = lane->is_counter && lane->process_id && filter->process_ids->len > 1;
    TABLE_ADD(
        table, cell_text(lane->is_counter ? "counter" : "thread"), cell_integer(lane->id),
        cell_text(lane->name), cell_integer(lane->process_id),
        cell_if(!lane->is_counter, cell_integer(capture_thread(filter->capture, lane->id)->tid)),
        cell_integer(lane->event_rows), cell_integer(lane->has_markers),
        cell_integer(lane->has_states), cell_integer(lane->has_samples),
        cell_if(has_values, cell_real(lane->low)), cell_if(has_values, cell_real(lane->high)),
        cell_if(names_process, cell_text(label_process(filter, lane->process_id))), cell_null(),
        cell_null(), cell_if(!lane->is_counter, cell_integer(lane->id)));
}

void lanes_add_band(Table *lanes, const Band *band)
{
    int row = TABLE_ADD(lanes, cell_text(band->lane_kind), cell_integer(band->lane),
                        cell_text(band->lane_name), cell_id(band->process_id));
    table_set(lanes, row, table_find_column(lanes, "track"), cell_text(track_name(band->track)));
    table_set(lanes, row, table_find_column(lanes, "rows"),
              cell_integer(MIN(band->row_count, TRACK_ROW_LIMIT)));
    table_set(lanes, row, table_find_column(lanes, "lane_id"), cell_id(band->lane_id));
}

typedef struct RowCounts {
    const Schema *schema;
    const GArray *lanes;
    int64_t *of_lanes;
} RowCounts;

static bool note_row(const Summary *summary, const void *longest, void *context)
{
    const RowCounts *counts = context;
    int64_t *count = &counts->of_lanes[id_set_find(counts->lanes, summary->span.lane)];
    *count = MAX(*count, CLAMP(row_track(counts->schema, longest), 0, TRACK_ROW_LIMIT) + 1);
    return true;
}

int64_t lanes_add_bands(Table *table, const Filter *filter, const TrackKind *track, StreamKind kind,
                        const GArray *lanes)
{
    g_autofree int64_t *rows = g_new0(int64_t, lanes->len + 1);
    Selection selection = filter_lane_selection(filter, kind, lanes);
    scan_summaries(filter->capture, &selection, filter_length_ns(filter) + 1, note_row,
                   &(RowCounts){schema_of(kind), lanes, rows});
    int64_t most_rows = 0;
    for (guint i = 0; i < lanes->len; i++) {
        int64_t id = id_set_at(lanes, i);
        LaneRow lane = capture_lane(filter->capture, stream_lane_id(kind, id));
        if (rows[i] == 0)
            continue;
        lanes_add_band(table, &(Band){lane.kind, track == &spans_track ? lane.id : id,
                                      label_lane(filter, lane.id), lane.process_id, track, rows[i],
                                      lane.id});
        table_set(table, table->row_count - 1, table_find_column(table, "stream"),
                  cell_text(schema_of(kind)->name));
        most_rows = MAX(most_rows, rows[i]);
    }
    return most_rows;
}

static const char *label_core(const Filter *filter, int64_t core)
{
    const char *class = core_class_of(filter->capture, core);
    return class ? label_printf(filter, "Core %" PRId64 " (%s)", core, class)
                 : label_printf(filter, "Core %" PRId64, core);
}

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    guint thread_count = filter->thread_ids->len;
    guint count = thread_count + filter->counter_ids->len;
    g_autofree Lane *lanes = g_new(Lane, count + 1);
    for (guint i = 0; i < count; i++)
        lanes[i] = i < thread_count
                       ? thread_lane(filter, id_set_at(filter->thread_ids, i))
                       : counter_lane(filter, id_set_at(filter->counter_ids, i - thread_count));
    Survey survey = {.filter = filter, .lanes = lanes};
    survey_streams(&survey);
    qsort(lanes, count, sizeof *lanes, compare_lanes);

    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < count; i++) {
        int64_t process_id = lanes[i].process_id;
        if (i == 0 || process_id != lanes[i - 1].process_id)
            TABLE_ADD(table, cell_text("process"), cell_integer(process_id),
                      cell_text(label_process(filter, process_id)), cell_integer(process_id));
        add_lane(table, filter, &lanes[i]);
    }
    bool has_runs = capture_row_count(filter->capture, STREAM_CORE_RUNS) > 0;
    for (int64_t core = 0; core < survey.core_count; core++)
        TABLE_ADD(table, cell_text("core"), cell_integer(core), cell_text(label_core(filter, core)),
                  cell_null(), cell_null(), cell_integer(has_runs ? survey.event_rows : 0),
                  cell_integer(false), cell_integer(has_runs), cell_integer(survey.has_samples));
    for (const TrackKind *const *kind = all_tracks; *kind; kind++) {
        if ((*kind)->survey)
            (*kind)->survey(table, filter);
    }
    return table;
}

const View lanes_view = {
    .name = "lanes", .summary = "The lanes of the timeline", .run = run, .unlisted = true};

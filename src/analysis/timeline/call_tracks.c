/* The tracks of hooked calls: on each thread, and on the cores that ran them. */
#include "analysis/calls/function_choice.h"
#include "analysis/timeline/tracks.h"

int64_t function_color(const Filter *filter, int64_t function_id)
{
    return g_str_hash(label_function(filter, function_id)) % PALETTE_SIZE;
}

static bool add_call(const Summary *summary, const void *longest, void *context)
{
    Track *track = context;
    const CallRow *call = longest;
    if (call->depth < 0 || call->depth >= TRACK_ROW_LIMIT)
        return true;
    Subject *subject =
        strip_add(track_strip(track, call->span.lane, call->depth), summary, &call->span);
    if (subject)
        *subject = (Subject){call->span, call->id, call->span.lane,
                             function_color(track->filter, call->function_id),
                             .detail = call->function_id};
    return !filter_cancelled(track->filter);
}

static void collect_calls(Track *track)
{
    Selection selection = track_selection(track, STREAM_CALLS);
    track_scan(track, &selection, add_call);
    track_join_alike(track);
}

static void collect_core_calls(Track *track)
{
    track_collect_on_cores(track, STREAM_CALLS, add_call);
}

static void describe_call(const Track *track, const Strip *strip G_GNUC_UNUSED, const Box *box,
                          GString *name)
{
    g_string_append(name, label_function(track->filter, box->subject.detail));
}

typedef struct Depths {
    const Filter *filter;
    int64_t *of_threads; /* in the order of the filter's */
} Depths;

static bool note_depth(const Summary *summary, const void *longest, void *context)
{
    const Depths *depths = context;
    int64_t *rows =
        &depths->of_threads[id_set_find(depths->filter->thread_ids, summary->span.lane)];
    *rows = MAX(*rows, CLAMP(((const CallRow *)longest)->depth, 0, TRACK_ROW_LIMIT) + 1);
    return !filter_cancelled(depths->filter);
}

/* A core has as many rows as the deepest thread. */
static void survey_calls(Table *lanes, const Filter *filter)
{
    g_autofree int64_t *rows = g_new0(int64_t, filter->thread_ids->len + 1);
    Selection selection = filter_selection(filter, STREAM_CALLS);
    scan_summaries(filter->capture, &selection, MAX(1, filter->to_ns - filter->from_ns), note_depth,
                   &(Depths){filter, rows});
    int64_t most_rows = 0;
    for (guint i = 0; i < filter->thread_ids->len; i++) {
        if (rows[i])
            lanes_add_band(lanes, &(Band){"thread", id_set_at(filter->thread_ids, i),
                                          .track = &calls_track, .row_count = rows[i]});
        most_rows = MAX(most_rows, rows[i]);
    }
    bool has_runs = capture_row_count(filter->capture, STREAM_CORE_RUNS) > 0;
    for (int row = 0, count = lanes->row_count; row < count && most_rows && has_runs; row++) {
        if (g_str_equal(table_cell(lanes, row, "kind").text, "core") &&
            table_cell(lanes, row, "track").type == CELL_NULL)
            lanes_add_band(lanes, &(Band){"core", table_cell(lanes, row, "lane").integer,
                                          .track = &core_calls_track, .row_count = most_rows});
    }
}

const TrackKind calls_track = {collect_calls, describe_call, survey_calls};
const TrackKind core_calls_track = {collect_core_calls, describe_call, NULL};

/* The tracks of hooked calls: on each thread, and on the cores that ran them. */
#include "analysis/query/label.h"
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

static void describe_call(const Track *track, const Strip *strip G_GNUC_UNUSED, const Box *box,
                          GString *name)
{
    g_string_append(name, label_function(track->filter, box->subject.detail));
}

/* A core has as many rows as the deepest thread. */
static void survey_calls(Table *lanes, const Filter *filter)
{
    int64_t most_rows =
        lanes_add_bands(lanes, filter, &calls_track, STREAM_CALLS, filter->thread_ids);
    bool has_runs = capture_row_count(filter->capture, STREAM_CORE_RUNS) > 0;
    for (int row = 0, count = lanes->row_count; row < count && most_rows && has_runs; row++) {
        if (g_str_equal(table_cell(lanes, row, "kind").text, "core") &&
            table_cell(lanes, row, "track").type == CELL_NULL)
            lanes_add_band(lanes, &(Band){"core", table_cell(lanes, row, "lane").integer,
                                          .track = &core_calls_track, .row_count = most_rows});
    }
}

const TrackKind calls_track = {track_collect, describe_call, survey_calls, STREAM_CALLS, add_call};
const TrackKind core_calls_track = {track_collect_on_cores, describe_call, NULL, STREAM_CALLS,
                                    add_call};

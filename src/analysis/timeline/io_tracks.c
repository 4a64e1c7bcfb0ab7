/* The tracks of file I/O: a thread's calls and a ring's requests, and the lanes of drives. */
#include "analysis/file_io/file_io.h"
#include "analysis/query/gauge.h"
#include "analysis/timeline/tracks.h"

/* Deeper requests are drawn over each other in the last row. */
#define RING_ROW_LIMIT 16

static bool add_operation(Track *track, const Summary *summary, const FileIoRow *row, int64_t depth)
{
    Subject *subject = strip_add(track_strip(track, row->span.lane, depth), summary, &row->span);
    if (subject) {
        g_autoptr(GString) title = g_string_new(NULL);
        subject->thread_id = row->thread_id;
        subject->color = file_io_color(row);
        subject->attachment =
            g_string_chunk_insert_const(track->attachments, file_io_title(row, title));
    }
    return !filter_cancelled(track->filter);
}

static bool add_call(const Summary *summary, const void *longest, void *track)
{
    return ((const FileIoRow *)longest)->ring_id || add_operation(track, summary, longest, 0);
}

static bool add_request(const Summary *summary, const void *longest, void *track)
{
    const FileIoRow *row = longest;
    return add_operation(track, summary, row, CLAMP(row->slot, 0, RING_ROW_LIMIT - 1));
}

static bool note_caller(const Summary *summary, const void *longest, void *threads)
{
    if (!((const FileIoRow *)longest)->ring_id)
        id_set_add(threads, summary->span.lane);
    return true;
}

static void survey_calls(Table *lanes, const Filter *filter)
{
    g_autoptr(GArray) threads = id_set_new();
    Selection selection = filter_selection(filter, STREAM_FILE_IO);
    scan_summaries(filter->capture, &selection, MAX(1, filter_length_ns(filter)), note_caller,
                   threads);
    for (guint i = 0; i < threads->len; i++)
        lanes_add_band(lanes, &(Band){"thread", id_set_at(threads, i), .track = &file_io_track,
                                      .row_count = 1});

    for (int64_t id = 1; id <= capture_last_id(filter->capture, STREAM_DRIVES); id++) {
        const DriveRow *drive = capture_get(filter->capture, STREAM_DRIVES, id);
        lanes_add_gauge(lanes, filter, drive->read_counter_id, 0);
        lanes_add_gauge(lanes, filter, drive->write_counter_id, 0);
        lanes_add_gauge(lanes, filter, drive->depth_counter_id, 0);
    }
}

static void survey_rings(Table *lanes, const Filter *filter)
{
    const GArray *rings = filter_visible_rows(filter, STREAM_RINGS);
    for (guint i = 0; i < rings->len; i++) {
        const RingRow *ring = capture_get(filter->capture, STREAM_RINGS, id_set_at(rings, i));
        double deepest = gauge_peak(filter, ring->depth_counter_id).value;
        lanes_add_band(lanes, &(Band){"ring", ring->id, file_io_ring_label(filter, ring->id),
                                      ring->process_id, &ring_requests_track,
                                      deepest > 1 ? MIN(deepest, RING_ROW_LIMIT) : 1,
                                      lane_id_of(STREAM_RINGS, ring->id)});
        lanes_add_gauge(lanes, filter, ring->depth_counter_id, ring->process_id);
    }
}

const TrackKind file_io_track = {track_collect, track_describe_by_attachment, survey_calls,
                                 STREAM_FILE_IO, add_call};
const TrackKind ring_requests_track = {track_collect, track_describe_by_attachment, survey_rings,
                                       STREAM_RING_REQUESTS, add_request};

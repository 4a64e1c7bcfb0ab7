/* The tracks of GPUs: a queue's batches and events, frames between presents, and engines. */

#include "analysis/gpu/gpu.h"
#include "analysis/query/label.h"
#include "analysis/timeline/gpu.h"
#include "analysis/timeline/tracks.h"

#define LANE_LIMIT 4096

static bool add_box(Track *track, const Summary *summary, const EventRow *event, int64_t row,
                    int64_t color)
{
    Subject *subject =
        row >= 0 && row < TRACK_ROW_LIMIT
            ? strip_add(track_strip(track, event->span.lane, row), summary, &event->span)
            : NULL;
    if (subject) {
        subject->id = event->id;
        subject->color = color;
        subject->detail = event->site_id;
        subject->first_argument = event->first_argument;
        subject->attachment = track_keep_blob(track, event->more_arguments);
    }
    return !filter_cancelled(track->filter);
}

static bool add_work(const Summary *summary, const void *longest, void *track)
{
    const EventRow *work = longest;
    return add_box(track, summary, work, work->depth, GPU_WORK_COLOR);
}

static bool add_event(const Summary *summary, const void *longest, void *context)
{
    Track *track = context;
    const GpuEventRow *region = longest;
    return add_box(track, summary, &region->event, region->row,
                   site_color(capture_site(track->filter->capture, region->event.site_id)));
}

static bool add_frame(const Summary *summary, const void *longest, void *context)
{
    Track *track = context;
    const EventRow *frame = longest;
    return add_box(track, summary, frame, 0,
                   site_color(capture_site(track->filter->capture, frame->site_id)));
}

static void collect_work(Track *track)
{
    track_collect(track, STREAM_GPU_WORK, add_work);
}

static void collect_events(Track *track)
{
    track_collect(track, STREAM_GPU_EVENTS, add_event);
}

static void collect_frames(Track *track)
{
    track_collect(track, STREAM_GPU_FRAMES, add_frame);
}

static void describe(const Track *track, const Strip *strip, const Box *box, GString *name)
{
    events_track.describe(track, strip, box, name);
}

static void survey_work(Table *table, const Filter *filter)
{
    g_autoptr(GArray) queues = filter_visible_rows(filter, STREAM_GPU_QUEUES);
    lanes_add_bands(table, filter, &gpu_work_track, STREAM_GPU_WORK, queues);
    lanes_add_bands(table, filter, &gpu_events_track, STREAM_GPU_EVENTS, queues);
}

static void survey_frames(Table *table, const Filter *filter)
{
    lanes_add_bands(table, filter, &gpu_frames_track, STREAM_GPU_FRAMES, filter->thread_ids);
}

static bool note_process(G_GNUC_UNUSED const Summary *summary, const void *longest, void *ids)
{
    id_set_add(ids, ((const GpuJobRow *)longest)->process_id);
    return true;
}

/* An id set of those that ever used the engine. A polled engine has a row for each. */
static GArray *users_of(Capture *capture, int64_t engine_id)
{
    GArray *ids = id_set_new();
    Selection selection = {STREAM_GPU_JOBS, 0, TIME_LIMIT_NS, &engine_id, 1, 0};
    scan_summaries(capture, &selection, capture_end_ns(capture) - capture_start_ns(capture) + 1,
                   note_process, ids);
    return ids;
}

typedef struct Engine {
    Track *track;
    GArray *users; /* NULL unless it is polled */
} Engine;

static bool add_job(const Summary *summary, const void *longest, void *context)
{
    const Engine *engine = context;
    const GpuJobRow *job = longest;
    int row = engine->users ? id_set_find(engine->users, job->process_id) : 0;
    Subject *subject =
        row >= 0 && row < TRACK_ROW_LIMIT
            ? strip_add(track_strip(engine->track, job->span.lane, row), summary, &job->span)
            : NULL;
    if (subject) {
        subject->id = subject->detail = job->process_id;
        subject->color = (uint64_t)job->process_id % PALETTE_SIZE;
        subject->first_argument = engine->users ? job->busy_ns : -1;
    }
    return !filter_cancelled(engine->track->filter);
}

static void collect_jobs(Track *track)
{
    Capture *capture = track->filter->capture;
    for (guint i = 0; i < track->lanes->len; i++) {
        int64_t id = id_set_at(track->lanes, i);
        g_autoptr(GArray) users =
            capture_gpu_engine(capture, id)->is_polled ? users_of(capture, id) : NULL;
        Selection selection = track_selection(track, STREAM_GPU_JOBS);
        selection.lanes = &id;
        selection.lane_count = 1;
        scan_summaries(capture, &selection, track->resolution_ns, add_job, &(Engine){track, users});
    }
    track_settle(track);
}

static void describe_job(const Track *track, G_GNUC_UNUSED const Strip *strip, const Box *box,
                         GString *name)
{
    const Subject *job = &box->subject;
    if (job->first_argument >= 0)
        g_string_printf(name, "%.0f%% ",
                        100.0 * job->first_argument / MAX(job->span.duration_ns, 1));
    g_string_append(name, label_process(track->filter, job->detail));
}

static void survey_engines(Table *table, const Filter *filter)
{
    int64_t last_id = MIN(capture_last_id(filter->capture, STREAM_GPU_ENGINES), LANE_LIMIT);
    for (int64_t id = 1; id <= last_id; id++) {
        const GpuEngineRow *engine = capture_gpu_engine(filter->capture, id);
        g_autoptr(GArray) users = users_of(filter->capture, id);
        if (users->len > 0)
            lanes_add_band(table, &(Band){"engine", id, gpu_engine_label(filter, id), 0,
                                          &gpu_jobs_track, engine->is_polled ? users->len : 1,
                                          lane_id_of(STREAM_GPU_ENGINES, id)});
    }
}

const TrackKind gpu_work_track = {collect_work, describe, survey_work};
const TrackKind gpu_events_track = {collect_events, describe, NULL};
const TrackKind gpu_frames_track = {collect_frames, describe, survey_frames};
const TrackKind gpu_jobs_track = {collect_jobs, describe_job, survey_engines};

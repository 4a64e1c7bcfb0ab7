/* The tracks of GPUs: a queue's batches and events, frames between presents, and engines. */

#include "analysis/gpu/gpu.h"
#include "analysis/query/label.h"
#include "analysis/timeline/gpu.h"
#include "analysis/timeline/tracks.h"

#define LANE_LIMIT 4096

static bool add_box(const Summary *summary, const void *longest, void *context)
{
    Track *track = context;
    const EventRow *event = longest;
    int64_t row = row_track(schema_of(track->stream), event);
    Subject *subject =
        row >= 0 && row < TRACK_ROW_LIMIT
            ? strip_add(track_strip(track, event->span.lane, row), summary, &event->span)
            : NULL;
    if (subject) {
        subject->id = event->id;
        subject->color = track->stream == STREAM_GPU_WORK
                             ? GPU_WORK_COLOR
                             : site_color(capture_site(track->filter->capture, event->site_id));
        subject->detail = event->site_id;
        subject->first_argument = event->first_argument;
        subject->attachment = track_keep_blob(track, event->more_arguments);
    }
    return !filter_cancelled(track->filter);
}

static void survey_work(Table *table, const Filter *filter)
{
    const GArray *queues = filter_visible_rows(filter, STREAM_GPU_QUEUES);
    lanes_add_bands(table, filter, &gpu_work_track, STREAM_GPU_WORK, queues);
    lanes_add_bands(table, filter, &gpu_events_track, STREAM_GPU_EVENTS, queues);
}

static void survey_frames(Table *table, const Filter *filter)
{
    lanes_add_bands(table, filter, &gpu_frames_track, STREAM_TITLE_FRAMES, filter->thread_ids);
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
        Selection selection =
            selection_of_lane(STREAM_GPU_JOBS, &id, track->filter->from_ns, track->filter->to_ns);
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

const TrackKind gpu_work_track = {track_collect, track_describe_by_site, survey_work,
                                  STREAM_GPU_WORK, add_box};
const TrackKind gpu_events_track = {track_collect, track_describe_by_site, NULL, STREAM_GPU_EVENTS,
                                    add_box};
const TrackKind gpu_frames_track = {track_collect, track_describe_by_site, survey_frames,
                                    STREAM_TITLE_FRAMES, add_box};
const TrackKind gpu_jobs_track = {collect_jobs, describe_job, survey_engines};

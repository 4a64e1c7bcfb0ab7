/* What the lanes on screen show in a range, at the resolution of the screen. */
#include "analysis/query/view.h"
#include "analysis/timeline/gpu.h"
#include "analysis/timeline/pack.h"
#include "base/error.h"

#define PIXEL_LIMIT 16384
#define LANE_LIMIT 1024
/* Leaves room to count in pixels without overflow. */
#define RESOLUTION_LIMIT_NS (INT64_C(1) << 52)

/* Each is asked for by the parameter of its name. */
const TrackKind *const all_tracks[] = {&events_track,       &markers_track,
                                       &states_track,       &samples_track,
                                       &flames_track,       &runs_track,
                                       &counters_track,     &core_events_track,
                                       &core_samples_track, &core_flames_track,
                                       &file_io_track,      &ring_requests_track,
                                       &gpu_work_track,     &gpu_events_track,
                                       &gpu_arrows_track,   &gpu_frames_track,
                                       &gpu_jobs_track,     &losses_track,
                                       &calls_track,        &core_calls_track,
                                       &path_track,         NULL};

static const Parameter parameters[] = {
    {"resolution", PARAMETER_DURATION, "The length of a pixel; rounded up to a power of two", NULL,
     NULL},
    {"events", PARAMETER_LIST, "Events of these thread ids; a row is a depth", NULL, NULL},
    {"markers", PARAMETER_LIST, "Markers of these thread ids", NULL, NULL},
    {"states", PARAMETER_LIST, "States of these thread ids; a row is a state", NULL, NULL},
    {"samples", PARAMETER_LIST, "Samples of these thread ids", NULL, NULL},
    {"flames", PARAMETER_LIST, "Flame charts of these thread ids", NULL, NULL},
    {"runs", PARAMETER_LIST, "What ran on these cores", NULL, NULL},
    {"counters", PARAMETER_LIST, "Values of these counter ids", NULL, NULL},
    {"core-events", PARAMETER_LIST, "Events on these cores", NULL, NULL},
    {"core-samples", PARAMETER_LIST, "Samples on these cores", NULL, NULL},
    {"core-flames", PARAMETER_LIST, "Flame charts of these cores", NULL, NULL},
    {"calls", PARAMETER_LIST, "Hooked calls of these thread ids; a row is a depth", NULL, NULL},
    {"core-calls", PARAMETER_LIST, "Hooked calls on these cores", NULL, NULL},
    {"path", PARAMETER_LIST, "The critical paths of these event ids", NULL, NULL},
    {"file-io", PARAMETER_LIST, "File operations of these thread ids", NULL, NULL},
    {"ring-requests", PARAMETER_LIST, "Requests of these io_uring rings", NULL, NULL},
    {"gpu-work", PARAMETER_LIST, "Batches of these queue ids", NULL, NULL},
    {"gpu-events", PARAMETER_LIST, "GPU events of these queue ids", NULL, NULL},
    {"gpu-arrows", PARAMETER_LIST, "Submits and fences that meet these queue ids", NULL, NULL},
    {"gpu-frames", PARAMETER_LIST, "Frames between the presents of these thread ids", NULL, NULL},
    {"gpu-jobs", PARAMETER_LIST, "Work on these GPU engine ids", NULL, NULL},
    {"losses", PARAMETER_LIST, "Losses of these thread ids; 0 for those of no thread", NULL, NULL},
    {0}};

static GArray *read_lanes(const Filter *filter, const char *name, GError **error)
{
    const char *list = filter_text(filter, name);
    g_auto(GStrv) items = g_strsplit(list ? list : "", ",", LANE_LIMIT);
    g_autoptr(GArray) lanes = id_set_new();
    for (char **item = items; *item; item++) {
        int64_t lane;
        if (!g_ascii_string_to_signed(*item, 10, 0, INT64_MAX, &lane, NULL)) {
            error_set(error, "--%s is not a list of lanes; give up to %d numbers, such as 1,2",
                      name, LANE_LIMIT);
            return NULL;
        }
        id_set_add(lanes, lane);
    }
    return g_steal_pointer(&lanes);
}

static Table *run(const Filter *filter, GError **error)
{
    int64_t finest_ns = (filter->to_ns - filter->from_ns) / PIXEL_LIMIT + 1;
    int64_t resolution_ns =
        MIN(MAX(filter_number(filter, "resolution"), finest_ns), RESOLUTION_LIMIT_NS);
    resolution_ns = INT64_C(1) << (g_bit_storage(2 * resolution_ns - 1) - 1);
    g_autoptr(Table) table = pack_table_new();
    for (const TrackKind *const *kind = all_tracks; *kind; kind++) {
        g_autoptr(GArray) lanes = read_lanes(filter, (*kind)->name, error);
        if (!lanes)
            return NULL;
        if (lanes->len == 0)
            continue;
        g_autoptr(Track) track = track_new(filter, lanes, resolution_ns);
        (*kind)->collect(track);
        pack_track(table, *kind, track);
    }
    return g_steal_pointer(&table);
}

const View timeline_view = {.name = "timeline",
                            .summary = "The boxes that the timeline draws",
                            .parameters = parameters,
                            .run = run,
                            .unlisted = true};

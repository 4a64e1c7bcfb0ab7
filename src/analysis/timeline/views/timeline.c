/* What the lanes on screen show in a range, at the resolution of the screen. */
#include "analysis/query/view.h"
#include "analysis/timeline/pack.h"
#include "analysis/timeline/tracks.h"
#include "base/error.h"

#define PIXEL_LIMIT 16384
#define LANE_LIMIT 1024
/* Leaves room to count in pixels without overflow. */
#define RESOLUTION_LIMIT_NS (INT64_C(1) << 52)

#define PARAMETER(kind, name, help) {name, PARAMETER_LIST, help, NULL, NULL},

static const Parameter parameters[] = {
    {"resolution", PARAMETER_DURATION, "The length of a pixel; rounded up to a power of two"},
    TRACKS(PARAMETER){0}};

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
        g_autoptr(GArray) lanes = read_lanes(filter, track_name(*kind), error);
        if (!lanes)
            return NULL;
        if (lanes->len == 0)
            continue;
        g_autoptr(Track) track = track_new(filter, lanes, resolution_ns);
        track->kind = *kind;
        track->kind->collect(track);
        pack_track(table, track);
    }
    return g_steal_pointer(&table);
}

const View timeline_view = {.name = "timeline",
                            .summary = "The boxes that the timeline draws",
                            .parameters = parameters,
                            .run = run,
                            .unlisted = true};

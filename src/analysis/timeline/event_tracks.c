/* The tracks of what a title reports by name: events and markers. */
#include "analysis/timeline/tracks.h"
#include "store/event_names/name.h"

int64_t site_color(const SiteRow *site)
{
    return site->color ? (uint32_t)site->color : g_str_hash(site->format) % PALETTE_SIZE;
}

static void set_site(Track *track, Subject *subject, int64_t site_id, int64_t first_argument,
                     const Blob *more_arguments)
{
    subject->thread_id = subject->span.lane;
    subject->detail = site_id;
    subject->first_argument = first_argument;
    subject->attachment = track_keep_blob(track, more_arguments);
    subject->color = site_color(capture_site(track->filter->capture, site_id));
}

static bool add_event(const Summary *summary, const void *longest, void *context)
{
    Track *track = context;
    const EventRow *event = longest;
    if (event->depth < 0 || event->depth >= TRACK_ROW_LIMIT)
        return true;
    Subject *subject =
        strip_add(track_strip(track, event->span.lane, event->depth), summary, &event->span);
    if (subject) {
        subject->id = event->id;
        set_site(track, subject, event->site_id, event->first_argument, event->more_arguments);
    }
    return !filter_cancelled(track->filter);
}

static bool add_marker(const Summary *summary, const void *longest, void *context)
{
    Track *track = context;
    const MarkerRow *marker = longest;
    Subject *subject = strip_add(track_strip(track, marker->span.lane, 0), summary, &marker->span);
    if (subject)
        set_site(track, subject, marker->site_id, marker->first_argument, marker->more_arguments);
    return !filter_cancelled(track->filter);
}

void track_describe_by_site(const Track *track, const Strip *strip G_GNUC_UNUSED, const Box *box,
                            GString *name)
{
    name_format(name, capture_site(track->filter->capture, box->subject.detail),
                box->subject.first_argument, box->subject.attachment);
}

/* For the lanes other than threads. The view "lanes" has the threads' depths by itself. */
static void survey_events(Table *table, const Filter *filter)
{
    g_autoptr(GArray) others = g_array_copy(filter->lane_ids);
    g_array_remove_range(others, 0, filter->thread_ids->len);
    lanes_add_bands(table, filter, &events_track, STREAM_EVENTS, others);
}

const TrackKind events_track = {track_collect, track_describe_by_site, survey_events, STREAM_EVENTS,
                                add_event};
const TrackKind markers_track = {track_collect_unjoined, track_describe_by_site, NULL,
                                 STREAM_MARKERS, add_marker};
const TrackKind core_events_track = {track_collect_on_cores, track_describe_by_site, NULL,
                                     STREAM_EVENTS, add_event};

/* The tracks of what a title reports by name: events and markers. */
#include "analysis/timeline/track.h"
#include "format/name.h"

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

static void collect_events(Track *track)
{
    Selection selection = track_selection(track, STREAM_EVENTS);
    track_scan(track, &selection, add_event);
    track_join_alike(track);
}

static void collect_markers(Track *track)
{
    Selection selection = track_selection(track, STREAM_MARKERS);
    track_scan(track, &selection, add_marker);
}

static void describe_site(const Track *track, const Strip *strip, const Box *box, GString *name)
{
    (void)strip;
    name_format(name, capture_site(track->filter->capture, box->subject.detail),
                box->subject.first_argument, box->subject.attachment);
}

/* The place of the first box that ends after `time_ns`. */
static guint first_ending_after(const Strip *strip, int64_t time_ns)
{
    guint low = 0;
    for (guint high = strip->boxes->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (strip_box(strip, middle)->end_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Copies to the run's core the parts of a thread's events that lie in the run. */
static void copy_events_in_run(Track *track, const Strip *events, const Box *run)
{
    for (guint i = first_ending_after(events, run->start_ns);
         i < events->boxes->len && strip_box(events, i)->start_ns < run->end_ns; i++) {
        Box part = *strip_box(events, i);
        part.start_ns = CLAMP(part.start_ns, run->start_ns, run->end_ns);
        part.end_ns = CLAMP(part.end_ns, part.start_ns, run->end_ns);
        part.subject.attachment = track_keep_blob(track, part.subject.attachment);
        strip_append(track_strip(track, run->subject.span.lane, events->row), &part);
    }
}

static bool can_hold_events(const Track *track, const Strip *runs, const Box *run)
{
    return strip_shows_whole(runs, run) && filter_has_thread(track->filter, run->subject.thread_id);
}

void track_collect_on_cores(Track *track, void (*collect)(Track *of_threads))
{
    g_autoptr(Track) runs = track_new(track->filter, track->lanes, track->resolution_ns);
    track_scan_runs(runs);
    g_autoptr(GPtrArray) cores = track_strips(runs);
    g_autoptr(GArray) threads = id_set_new();
    for (guint core = 0; core < cores->len; core++) {
        const Strip *strip = cores->pdata[core];
        for (guint i = 0; i < strip->boxes->len; i++) {
            if (can_hold_events(track, strip, strip_box(strip, i)))
                id_set_add(threads, strip_box(strip, i)->subject.thread_id);
        }
    }

    g_autoptr(Track) events = track_new(track->filter, threads, track->resolution_ns);
    collect(events);
    for (guint core = 0; core < cores->len; core++) {
        const Strip *strip = cores->pdata[core];
        for (guint i = 0; i < strip->boxes->len; i++) {
            const Box *run = strip_box(strip, i);
            Strip first = {.lane = run->subject.thread_id};
            for (GTreeNode *node = g_tree_lower_bound(events->strips, &first);
                 can_hold_events(track, strip, run) && node &&
                 ((Strip *)g_tree_node_value(node))->lane == first.lane;
                 node = g_tree_node_next(node))
                copy_events_in_run(track, g_tree_node_value(node), run);
        }
    }
}

static void collect_core_events(Track *track)
{
    track_collect_on_cores(track, collect_events);
}

const TrackKind events_track = {"events", collect_events, describe_site, NULL};
const TrackKind markers_track = {"markers", collect_markers, describe_site, NULL};
const TrackKind core_events_track = {"core-events", collect_core_events, describe_site, NULL};

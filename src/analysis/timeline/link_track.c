/* The track of a process's links. A row is a LinkKind. A box is one arrow, from its start to its
 * end: its subject's id is the lane that it leaves, and its subject's thread the lane that it
 * meets. The strip's values are the links' ids. Where there are too many to tell apart, there are
 * none. */
#include <inttypes.h>

#include "analysis/gpu/gpu.h"
#include "analysis/timeline/tracks.h"

#define LINK_LIMIT 4096

/* A wait for a fence that had long been signalled explains nothing. */
static bool is_drawn(const LinkRow *link)
{
    return (uint64_t)link->kind < LINK_KIND_COUNT &&
           (link->wait_ns == 0 || fence_link_held_ns(link) > 0);
}

static void collect(Track *track)
{
    Selection selection = track_selection(track, STREAM_LINKS);
    g_autoptr(Scan) counting = scan_new(track->filter->capture, &selection);
    for (int count = 0; scan_next(counting); count++) {
        if (count == LINK_LIMIT)
            return;
    }
    g_autoptr(Scan) scan = scan_new(track->filter->capture, &selection);
    for (const LinkRow *link; (link = scan_next(scan));) {
        if (!is_drawn(link))
            continue;
        Strip *strip = track_strip(track, link->span.lane, link->kind);
        strip->values = strip->values ?: g_string_new(NULL);
        g_string_append_printf(strip->values, "%" PRId64 ",", link->id);
        strip_append(strip, &(Box){.start_ns = link->span.start_ns,
                                   .end_ns = span_end_ns(&link->span),
                                   .count = 1,
                                   .subject = {link->span, link->from_lane_id, link->to_lane_id}});
    }
}

const TrackKind links_track = {collect, NULL, NULL};

#include "analysis/timeline/track.h"

#include "analysis/timeline/tracks.h"

#define AFFORDABLE_ROW_COUNT 80000
#define COARSENING_LIMIT 4

#define ADDRESS(kind, name, help) &(kind),
#define NAME(kind, name, help) name,

const TrackKind *const all_tracks[] = {TRACKS(ADDRESS) NULL};

const char *track_name(const TrackKind *kind)
{
    static const char *const names[] = {TRACKS(NAME) NULL};
    size_t place = 0;
    while (all_tracks[place] && all_tracks[place] != kind)
        place++;
    return names[place];
}

static int compare_strips(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    const Strip *first = a, *second = b;
    return COMPARE(first->lane, second->lane) ?: COMPARE(first->row, second->row);
}

Track *track_new(const Filter *filter, const GArray *lanes, int64_t resolution_ns)
{
    Track *track = g_new(Track, 1);
    *track =
        (Track){.filter = filter,
                .lanes = lanes,
                .resolution_ns = resolution_ns,
                .strips = g_tree_new_full(compare_strips, NULL, (GDestroyNotify)strip_free, NULL),
                .attachments = g_string_chunk_new(4096)};
    return track;
}

void track_free(Track *track)
{
    if (!track)
        return;
    g_tree_unref(track->strips);
    g_string_chunk_free(track->attachments);
    g_free(track);
}

Strip *track_strip(Track *track, int64_t lane, int64_t row)
{
    Strip **latest = &track->latest_strips[(uint64_t)row % G_N_ELEMENTS(track->latest_strips)];
    Strip *strip = *latest;
    if (strip && strip->lane == lane && strip->row == row)
        return strip;
    strip = g_tree_lookup(track->strips, &(Strip){.lane = lane, .row = row});
    if (!strip) {
        strip = strip_new(lane, row, track->resolution_ns);
        g_tree_insert(track->strips, strip, strip);
    }
    return *latest = strip;
}

Selection track_selection(const Track *track, StreamKind kind)
{
    return filter_lane_selection(track->filter, kind, track->lanes);
}

GPtrArray *track_strips(const Track *track)
{
    GPtrArray *strips = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(track->strips); node; node = g_tree_node_next(node))
        g_ptr_array_add(strips, g_tree_node_value(node));
    return strips;
}

static void for_each_strip(Track *track, void (*apply)(Strip *strip))
{
    for (GTreeNode *node = g_tree_node_first(track->strips); node; node = g_tree_node_next(node))
        apply(g_tree_node_value(node));
}

/* Stored summaries come in steps of eight or more, so a slightly coarser picture of a crowded
 * stretch can cost a small part of the finest. */
static int64_t affordable_resolution_ns(const Track *track, const Selection *selection)
{
    Capture *capture = track->filter->capture;
    int64_t chosen_ns = track->resolution_ns;
    int64_t cost = scan_summaries_cost(capture, selection, chosen_ns);
    for (int factor = 2; factor <= COARSENING_LIMIT && cost > AFFORDABLE_ROW_COUNT; factor *= 2) {
        int64_t coarser = scan_summaries_cost(capture, selection, track->resolution_ns * factor);
        if (coarser <= cost / 2) {
            chosen_ns = track->resolution_ns * factor;
            cost = coarser;
        }
    }
    return chosen_ns;
}

bool track_can_afford(const Track *track, const Selection *selection)
{
    return scan_summaries_cost(track->filter->capture, selection,
                               track->resolution_ns * COARSENING_LIMIT) <= AFFORDABLE_ROW_COUNT;
}

void track_scan(Track *track, const Selection *selection, SummaryVisitor *visit)
{
    track->stream = selection->kind;
    track->resolution_ns = affordable_resolution_ns(track, selection);
    scan_summaries(track->filter->capture, selection, track->resolution_ns, visit, track);
    track_settle(track);
}

void track_collect_unjoined(Track *track)
{
    Selection selection = track_selection(track, track->kind->stream);
    track_scan(track, &selection, track->kind->add);
}

void track_collect(Track *track)
{
    track_collect_unjoined(track);
    track_join_alike(track);
}

void track_settle(Track *track)
{
    for_each_strip(track, strip_settle);
}

void track_join_alike(Track *track)
{
    for_each_strip(track, strip_join_alike);
}

void track_describe_by_attachment(const Track *track G_GNUC_UNUSED,
                                  const Strip *strip G_GNUC_UNUSED, const Box *box, GString *name)
{
    if (box->subject.attachment)
        g_string_append(name, box->subject.attachment);
}

const Blob *track_keep_blob(Track *track, const Blob *blob)
{
    return blob ? (const Blob *)g_string_chunk_insert_len(track->attachments, (const char *)blob,
                                                          sizeof *blob + blob->size_bytes)
                : NULL;
}

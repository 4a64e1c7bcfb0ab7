/* The track of lost data. Lane 0 has what no one thread lost. */
#include <inttypes.h>

#include "analysis/timeline/tracks.h"

/* The two rows. Only the first leaves a hole in what the timeline draws. */
enum {
    ROW_HOLES,
    ROW_FLAWS
};

static const char *const hole_sources[] = {"events", "scheduling", "samples", "cut file", NULL};

static bool add_loss(const Summary *summary, const void *longest, void *context)
{
    Track *track = context;
    const LossRow *loss = longest;
    int row = g_strv_contains(hole_sources, loss->source) ? ROW_HOLES : ROW_FLAWS;
    Subject *subject = strip_add(track_strip(track, loss->span.lane, row), summary, &loss->span);
    if (subject) {
        subject->detail = loss->count;
        subject->attachment = g_string_chunk_insert_const(track->attachments, loss->source);
    }
    return !filter_cancelled(track->filter);
}

static void describe_loss(const Track *track G_GNUC_UNUSED, const Strip *strip, const Box *box,
                          GString *name)
{
    g_string_printf(name, "%s: %s (%s%" PRId64 ")", strip->row == ROW_HOLES ? "Lost" : "Incomplete",
                    (const char *)box->subject.attachment, box->count > 1 ? "over " : "",
                    box->subject.detail);
}

const TrackKind losses_track = {track_collect_unjoined, describe_loss, NULL, STREAM_LOSSES,
                                add_loss};

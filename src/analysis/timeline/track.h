/* A track is one kind of thing that a lane can show, such as a thread's events or a core's runs.
 * It turns a viewport into strips. A new kind is one TrackKind, listed in tracks.h. */
#pragma once

#include "analysis/query/filter.h"
#include "analysis/timeline/strip.h"

/* Deeper events and calls are left out of the picture. */
#define TRACK_ROW_LIMIT 128
/* A colour below this is a place in the viewer's palette. */
#define PALETTE_SIZE 256
/* Of what is there but is not shown. */
#define HIDDEN_COLOR 0xFF9AA0A8

typedef struct Track {
    const Filter *filter;
    const struct TrackKind *kind; /* NULL for a track that only serves to fill another */
    const GArray *lanes;          /* an id set: the threads, cores or counters to draw */
    int64_t resolution_ns;
    StreamKind stream;        /* that track_scan is reading */
    GTree *strips;            /* each Strip is its own key, by lane and then row */
    Strip *latest_strips[16]; /* by row, to spare most lookups */
    GStringChunk *attachments;
} Track;

typedef struct TrackKind {
    /* Fills the strips, and leaves each in order. */
    void (*collect)(Track *track);
    /* Writes to `name`, which is empty. May be NULL. */
    void (*describe)(const Track *track, const Strip *strip, const Box *box, GString *name);
    /* Says, through lanes_add_band, which lanes have this track. NULL for the tracks that
     * timeline/views/lanes.c knows by itself. */
    void (*survey)(Table *lanes, const Filter *filter);
    /* For the track_collect functions: the stream to read, and what makes boxes of its rows. */
    StreamKind stream;
    SummaryVisitor *add;
} TrackKind;

typedef struct Band {
    const char *lane_kind; /* "thread", "core", or a word of its own such as "queue" */
    int64_t lane;
    const char *lane_name; /* for a kind of its own */
    int64_t process_id;    /* likewise; it goes under that process, or for 0 after all of them */
    const TrackKind *track;
    int64_t row_count;
    int64_t lane_id; /* for a kind of its own, if events or links can lie on it */
} Band;

void lanes_add_band(Table *lanes, const Band *band);

/* Adds a band of `track` to each of those lanes that has rows of the stream, and returns the most
 * rows of any. The id set holds lanes as the stream's rows do. */
int64_t lanes_add_bands(Table *table, const Filter *filter, const TrackKind *track, StreamKind kind,
                        const GArray *lanes);

Track *track_new(const Filter *filter, const GArray *lanes, int64_t resolution_ns);
void track_free(Track *track);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Track, track_free)

/* Makes the strip if it is new. */
Strip *track_strip(Track *track, int64_t lane, int64_t row);

/* The rows of a stream in the viewport, on the track's lanes. */
Selection track_selection(const Track *track, StreamKind kind);

/* Gives the selection's summaries to `visit`, with the track as its context, then settles.
 * Where that saves much work, it first makes the track up to four times as coarse. */
void track_scan(Track *track, const Selection *selection, SummaryVisitor *visit);

/* The usual way to fill a track: track_scan of its kind's stream, and then track_join_alike. */
void track_collect(Track *track);
void track_collect_unjoined(Track *track);

/* Whether track_scan would be quick. */
bool track_can_afford(const Track *track, const Selection *selection);

/* The strips in order. Free the array; the strips stay the track's. */
GPtrArray *track_strips(const Track *track);

void track_settle(Track *track);
void track_join_alike(Track *track);

/* A TrackKind's `describe`, for subjects whose attachment is their name. */
void track_describe_by_attachment(const Track *track, const Strip *strip, const Box *box,
                                  GString *name);

/* The same for subjects that a site and its arguments name. */
void track_describe_by_site(const Track *track, const Strip *strip, const Box *box, GString *name);

/* A copy that lasts as long as the track; NULL for NULL. */
const Blob *track_keep_blob(Track *track, const Blob *blob);

/* An event's or a marker's colour. Those of the default colour get one by their format. */
int64_t site_color(const SiteRow *site);

/* The same as in a flame chart. */
int64_t function_color(const Filter *filter, int64_t function_id);

/* Gives each core the boxes that the kind makes of its stream, for the threads that ran on it.
 * Where those are too many to read, their short runs give grey boxes that have no subject. */
void track_collect_on_cores(Track *track);

/* False if the samples were taken by an event that is no clock, such as perf's page faults. */
bool samples_stand_for_time(Capture *capture);

/* The time between two samples of a running thread. */
int64_t sample_period_ns(Capture *capture);

/* 1; or more where threads were stopped for samples, and one stack stands for several. */
double samples_per_stack(Capture *capture);

/* The list of all tracks. */
#pragma once

#include "analysis/timeline/track.h"

/* Each is a TrackKind, its name, and what the view "timeline" takes in the parameter of that name.
 * The bands that surveys add to one lane are stacked in this order. */
#define TRACKS(X)                                                                                  \
    X(events_track, "events", "Events of these lane ids; a row is a depth")                        \
    X(markers_track, "markers", "Markers of these thread ids")                                     \
    X(states_track, "states", "States of these thread ids; a row is a state")                      \
    X(samples_track, "samples", "Samples of these thread ids")                                     \
    X(flames_track, "flames", "Flame charts of these thread ids")                                  \
    X(runs_track, "runs", "What ran on these cores")                                               \
    X(counters_track, "counters", "Values of these counter ids")                                   \
    X(core_events_track, "core-events", "Events on these cores")                                   \
    X(core_samples_track, "core-samples", "Samples on these cores")                                \
    X(core_flames_track, "core-flames", "Flame charts of these cores")                             \
    X(spans_track, "spans", "Spans of the shown streams on these lane ids")                        \
    X(file_io_track, "file-io", "File operations of these thread ids")                             \
    X(ring_requests_track, "ring-requests", "Requests of these io_uring rings")                    \
    X(gpu_work_track, "gpu-work", "Batches of these queue ids")                                    \
    X(gpu_events_track, "gpu-events", "GPU events of these queue ids")                             \
    X(links_track, "links", "Links of these process ids; a row is a kind of link")                 \
    X(gpu_frames_track, "gpu-frames", "Frames that are no events, on these thread ids")            \
    X(gpu_jobs_track, "gpu-jobs", "Work on these GPU engine ids")                                  \
    X(losses_track, "losses", "Losses of these thread ids; 0 for those of no thread")              \
    X(calls_track, "calls", "Hooked calls of these thread ids; a row is a depth")                  \
    X(core_calls_track, "core-calls", "Hooked calls on these cores")                               \
    X(path_track, "path", "The critical paths of these event ids")

#define DECLARE_TRACK(kind, name, help) extern const TrackKind kind;
TRACKS(DECLARE_TRACK)

/* All kinds, then NULL. */
extern const TrackKind *const all_tracks[];

const char *track_name(const TrackKind *kind);

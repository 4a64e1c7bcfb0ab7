/* The title's frames that are not its events. rows.h has the rules for all rows. */
#pragma once

#include "store/streams/rows.h"

#define PRESENT_FORMAT "Present %d"
#define MAIN_SERIES_FORMAT "Frame %d"
#define LOOP_TURN_FORMAT "Turn %d"

/* On the thread that ends the frame. The ids are taken from those of events, and the depth is -1,
 * so that a frame holds the thread's events. The site's source says where the frame is from; in a
 * capture of release 0.1 that is SITE_API, and stands for SITE_PRESENT. */
// clang-format off
ANOTHER_TIMED_STREAM(TITLE_FRAMES, 33, "frames", EventRow, EVENT_FIELDS, .lanes = STREAM_THREADS,
    .nests = true)
// clang-format on

/* A title that has several of these has the frames of the last. */
typedef enum FrameSource {
    FRAMES_FROM_NOTHING,
    FRAMES_FROM_LOOP,
    FRAMES_FROM_PRESENT,
    FRAMES_FROM_EVENT,
    FRAMES_FROM_MARK,
    FRAMES_FROM_FUNCTION
} FrameSource;

/* For the site of a row of STREAM_TITLE_FRAMES. */
static inline FrameSource frame_source_of(const SiteRow *site)
{
    return site->source == SITE_MARK       ? FRAMES_FROM_MARK
           : site->source == SITE_FUNCTION ? FRAMES_FROM_FUNCTION
           : site->source == SITE_LOOP     ? FRAMES_FROM_LOOP
                                           : FRAMES_FROM_PRESENT;
}

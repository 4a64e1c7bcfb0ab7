/* The one definition of a title's frames; or the events that a user takes for frames. */
#pragma once

#include "analysis/events/event_pattern.h"
#include "analysis/query/tally.h"
#include "store/streams/rows_frames.h"

typedef struct FrameSet {
    const char *pattern; /* NULL if the title has no frames */
    int64_t thread_id;   /* that has most of them; 0 for all the filter's threads */
    FrameSource source;
    bool on_any_thread; /* other threads of its process end some of the frames */
} FrameSet;

#define FRAME_SET_PARAMETER                                                                        \
    {                                                                                              \
        "event", PARAMETER_TEXT, "The events to take as frames; by default they are found"         \
    }

/* Takes what matches `pattern`. If that is NULL, or is "Frame *" or the like and matches no event,
 * it takes the title's frames, which store/event_names/frame.h chooses. */
FrameSet frame_set_choose(const Filter *filter, const char *pattern);

/* Rows of either stream are EventRows, with ids from one space. */
static inline StreamKind frame_set_stream(const FrameSet *frames)
{
    return frames->source == FRAMES_FROM_EVENT || frames->source == FRAMES_FROM_NOTHING
               ? STREAM_EVENTS
               : STREAM_TITLE_FRAMES;
}

/* Valid as long as the set and the filter. */
Selection frame_set_selection(const FrameSet *frames, const Filter *filter);

/* Visits totals that cover each frame once. */
void frame_set_visit(const FrameSet *frames, const Filter *filter, EventTotalVisitor *visit,
                     void *context);

/* Adds a note on where the frames are from, unless they are events; or on why there are none. */
Table *frame_set_explain_absence(const FrameSet *frames, const Filter *filter, Table *table);

/* "the times between presents" */
const char *frame_source_words(FrameSource source);

/* What was looked for in a title that has no frames, and the cure. */
#define NO_FRAMES_NOTE                                                                             \
    "No frames were found: no event of the title repeats like a frame here, and there are no "     \
    "tickscope_frame marks, no presents (GLX, EGL, Vulkan, SDL) and no wait that recurs in a "     \
    "main loop. \"record --frame\" names a function as the frame; --event names an event."

/* Fills `slowest` with EventRows, without their further arguments, and finishes it. */
void frame_set_find_slowest(const FrameSet *frames, const Filter *filter, Longest *slowest);

/* An id set of the threads of the title's descendants, where its frames may be too. */
GArray *title_descendant_threads(Capture *capture);

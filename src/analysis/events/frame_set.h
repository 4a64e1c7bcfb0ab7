/* The events that stand for a title's frames, or for whatever else it does over and over. */
#pragma once

#include "analysis/events/event_pattern.h"
#include "analysis/query/tally.h"

typedef struct FrameSet {
    const char *pattern; /* NULL if the title has no frames */
    int64_t thread_id;   /* 0 for all the filter's threads */
    bool are_presents;   /* the frames are rows of STREAM_GPU_FRAMES, with ids among the events' */
} FrameSet;

#define FRAME_SET_PARAMETER                                                                        \
    {                                                                                              \
        "event", PARAMETER_TEXT, "The events to take as frames; by default they are found"         \
    }

/* Takes the events that match `pattern`; if that is NULL, finds the title's frame event. A title
 * with no event that is called a frame has the times between its presents, if it presents. */
FrameSet frame_set_choose(const Filter *filter, const char *pattern);

/* Valid as long as the set and the filter. */
Selection frame_set_selection(const FrameSet *frames, const Filter *filter);

/* Visits totals that cover each frame once. */
void frame_set_visit(const FrameSet *frames, const Filter *filter, EventTotalVisitor *visit,
                     void *context);

/* If `table` is empty, adds a note on why there are no frames. */
Table *frame_set_explain_absence(const FrameSet *frames, const Filter *filter, Table *table);

/* Fills `slowest` with EventRows, without their further arguments, and finishes it. */
void frame_set_find_slowest(const FrameSet *frames, const Filter *filter, Longest *slowest);

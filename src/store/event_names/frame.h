/* Decides which of a title's events, marks, presents or turns of a loop are its frames. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "store/streams/rows_frames.h"

/* The rows of one format on one thread. */
typedef struct FrameCandidate {
    FrameSource source;
    const char *format;
    int64_t count;
    int64_t duration_ns; /* the sum */
    bool is_of_title;    /* and not of another process of its tree */
    bool on_main_thread;
} FrameCandidate;

/* Whether `candidate` makes better frames than `best`, which starts as zeros. */
bool frame_candidate_beats(const FrameCandidate *candidate, const FrameCandidate *best);

/* Whether it is "Frame", "Frame *" or the like, which stands for the frames of any source. */
bool pattern_means_frames(const char *pattern);

/* The frames that have just been added to a growing capture. The work is bounded by what is new,
 * and not by the capture's length. */
#pragma once

#include "analysis/events/frame_set.h"

#define NEWEST_PARAMETER                                                                           \
    {                                                                                              \
        "newest", PARAMETER_FLAG                                                                   \
    }

/* As frame_set_choose. With the parameter "newest", it judges by the range's last seconds, and
 * keeps that choice for a while. */
FrameSet newest_frames_choose(const Filter *filter);

/* Whether a time lies after the range's start and up to its end, and so in just one of a series of
 * ranges. */
static inline bool newest_has_time(const Filter *filter, int64_t time_ns)
{
    return time_ns > filter->from_ns && time_ns <= filter->to_ns;
}

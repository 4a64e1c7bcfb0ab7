/* Sets an event against its like: says whether it is a hitch, and picks the typical ones. */
#pragma once

#include "analysis/events/frame_set.h"

#define TYPICAL_COUNT 48

/* A hitch takes more than this many times as long as its neighbours. */
#define HITCH_RATIO 2

/* Events that are alike, such as a title's frames. */
typedef struct Likes {
    GArray *events; /* of EventRow, by start; of those in a stored total, only the longest */
    int64_t median_ns;
    bool is_whole; /* `events` has them all */
} Likes;

typedef struct Typical {
    Span spans[TYPICAL_COUNT];
    int count;
    int64_t duration_ns; /* the mean of the spans */
    Span room;           /* the event, and the time up to its neighbours */
    Span extent;         /* from the first of the likes to the last */
} Typical;

/* The events of the set over the whole capture, whatever the filter's range. */
Likes *likes_of_frames(const Filter *filter, const FrameSet *frames);

/* Only those in the filter's range, and enough before it to judge and explain them. */
Likes *likes_of_newest_frames(const Filter *filter, const FrameSet *frames);

/* The events of the same format and process as `event`. */
Likes *likes_of_event(const Filter *filter, const EventRow *event);

void likes_free(Likes *likes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Likes, likes_free)

/* The hitches that touch the filter's range, as an array of EventRow, the longest first. */
GArray *likes_hitches(const Likes *likes, const Filter *filter);

/* The same, of the hitches whose last neighbour ended in the range, so that the verdict is final.
 */
GArray *likes_newest_hitches(const Likes *likes, const Filter *filter);

/* For a hitch, its most ordinary neighbours; for another event, those nearest to the median. */
Typical likes_typical(const Likes *likes, const EventRow *event);

/* Picks the event to explain, and typical events of the same format to compare it with. */
#pragma once

#include "analysis/events/frame_set.h"

#define TYPICAL_COUNT 9

#define SUBJECT_PARAMETERS                                                                         \
    {"event", PARAMETER_TEXT, "The slowest of these events; by default, of the frames"},           \
    {                                                                                              \
        "event-id", PARAMETER_INTEGER, "The event with this event_id"                              \
    }

typedef struct Typical {
    Span spans[TYPICAL_COUNT]; /* the other events of the format, nearest to the median */
    int count;
    int64_t duration_ns; /* the mean of the spans */
} Typical;

/* Chooses the event by the parameters above. A title without frames gives its main thread over the
 * whole range, as an event with an id of 0. */
bool subject_choose(const Filter *filter, EventRow *event, GError **error);

Typical subject_typical(const Filter *filter, const EventRow *event);

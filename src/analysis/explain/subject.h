/* Picks the event to explain. */
#pragma once

#include "analysis/events/frame_set.h"

#define SUBJECT_PARAMETERS                                                                         \
    {"event", PARAMETER_TEXT, "The slowest of these events; by default, of the frames"},           \
    {                                                                                              \
        "event-id", PARAMETER_INTEGER, "The event with this event_id"                              \
    }

/* Chooses the event by the parameters above. A title without frames gives its main thread over the
 * whole range, as an event with an id of 0. */
bool subject_choose(const Filter *filter, EventRow *event, GError **error);

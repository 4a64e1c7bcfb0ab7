/* The events at the ends of a flow. */
#pragma once

#include "analysis/query/filter.h"
#include "store/streams/rows_lanes.h"

typedef enum FlowSide {
    FLOW_SOURCE,
    FLOW_TARGET
} FlowSide;

/* Whether the link is a flow that has this event at that end. */
bool flow_meets(Capture *capture, const LinkRow *link, FlowSide side, const EventRow *event);

/* A scan whose one row is the event at that end; NULL if no event was open there. */
Scan *flow_event_scan_new(Capture *capture, const LinkRow *link, FlowSide side);

/* That event's name, which lasts as long as the filter; or NULL. */
const char *flow_event_name(const Filter *filter, const LinkRow *link, FlowSide side);

#include "analysis/events/flow.h"

#include "analysis/events/event.h"
#include "analysis/query/label.h"

/* Its lane and its moment. */
static Span place_of(const LinkRow *link, FlowSide side)
{
    return side == FLOW_SOURCE ? (Span){link->from_lane_id, link->span.start_ns, 0}
                               : (Span){link->to_lane_id, span_end_ns(&link->span), 0};
}

static int64_t stored_event_id(const LinkRow *link, FlowSide side)
{
    return side == FLOW_SOURCE ? link->from_event_id : link->to_event_id;
}

static int64_t event_id_of(Capture *capture, const LinkRow *link, FlowSide side)
{
    Span place = place_of(link, side);
    return stored_event_id(link, side) ?: event_id_at(capture, place.lane, place.start_ns);
}

bool flow_meets(Capture *capture, const LinkRow *link, FlowSide side, const EventRow *event)
{
    return link->kind == LINK_FLOW &&
           (stored_event_id(link, side) || place_of(link, side).lane == event->span.lane) &&
           event_id_of(capture, link, side) == event->id;
}

Scan *flow_event_scan_new(Capture *capture, const LinkRow *link, FlowSide side)
{
    /* On any lane, since the event may have moved to another later. */
    int64_t time_ns = place_of(link, side).start_ns;
    Selection selection = {STREAM_EVENTS, time_ns, time_ns, .id = event_id_of(capture, link, side)};
    return selection.id ? scan_new(capture, &selection) : NULL;
}

const char *flow_event_name(const Filter *filter, const LinkRow *link, FlowSide side)
{
    g_autoptr(Scan) scan = flow_event_scan_new(filter->capture, link, side);
    const EventRow *event = scan ? scan_next(scan) : NULL;
    g_autoptr(GString) name = g_string_new(NULL);
    return event ? label_printf(filter, "%s", event_name(filter->capture, event, name)) : NULL;
}

#include "analysis/timeline/element_work.h"

#include <inttypes.h>

#include "analysis/events/fiber.h"
#include "analysis/events/flow.h"
#include "analysis/query/label.h"
#include "analysis/timeline/element_table.h"

#define ARGUMENT_ROW_LIMIT 256
#define FLOW_ROW_LIMIT 32 /* of each direction */
#define RUN_ROW_LIMIT 32
#define SEARCHED_ROW_LIMIT 50000

static int64_t process_of(const Filter *filter, const EventRow *event)
{
    return capture_lane(filter->capture, event->span.lane).process_id;
}

void element_add_arguments(Table *table, const Filter *filter, const ArgumentOwner *owner)
{
    g_autoptr(Scan) scan = argument_scan_new(filter->capture, owner);
    g_autoptr(GString) text = g_string_new(NULL);
    const EventArgumentRow *argument;
    for (int left = ARGUMENT_ROW_LIMIT; left > 0 && (argument = argument_next(scan, owner));
         left--) {
        element_add_other(table, filter, "argument", "event", argument->key, &owner->span,
                          capture_lane(filter->capture, owner->span.lane).process_id);
        element_set(table, "text", cell_text(argument_text(argument, text)));
    }
}

static void add_flow(Table *table, const Filter *filter, const char *role, const LinkRow *link)
{
    element_add_other(table, filter, role, "flow",
                      label_printf(filter, "Flow %" PRIu64, link->value), &link->span,
                      link->span.lane);
    element_set(table, "id", cell_integer(link->span.duration_ns));
    element_set(table, "signalled_by", cell_text(label_lane(filter, link->from_lane_id)));
    element_set(table, "thread", cell_text(label_lane(filter, link->to_lane_id)));
    element_set(table, "from", cell_integer(link->from_lane_id));
    element_set(table, "to", cell_integer(link->to_lane_id));
}

static void add_end(Table *table, const Filter *filter, const char *role, const LinkRow *link,
                    FlowSide side)
{
    g_autoptr(Scan) scan = flow_event_scan_new(filter->capture, link, side);
    const EventRow *event = scan ? scan_next(scan) : NULL;
    if (event)
        element_add_event(table, filter, role, event);
}

void element_add_flows(Table *table, const Filter *filter, const EventRow *event)
{
    Span span = {process_of(filter, event), event->span.start_ns, event->span.duration_ns};
    Selection selection = selection_of_span(STREAM_LINKS, &span);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    int in_count = 0, out_count = 0;
    const LinkRow *link;
    for (int left = SEARCHED_ROW_LIMIT; left > 0 && (link = scan_next(scan)); left--) {
        if (flow_meets(filter->capture, link, FLOW_TARGET, event) && in_count++ < FLOW_ROW_LIMIT) {
            add_flow(table, filter, "flow-in", link);
            add_end(table, filter, "flow-peer", link, FLOW_SOURCE);
        }
        if (flow_meets(filter->capture, link, FLOW_SOURCE, event) && out_count++ < FLOW_ROW_LIMIT) {
            add_flow(table, filter, "flow-out", link);
            add_end(table, filter, "flow-peer", link, FLOW_TARGET);
        }
    }
}

void element_describe_flow(Table *table, const Filter *filter, const void *row)
{
    add_flow(table, filter, "element", row);
    add_end(table, filter, "source", row, FLOW_SOURCE);
    add_end(table, filter, "target", row, FLOW_TARGET);
}

/* As spans.c selects a row of a shown stream that has neither ids nor tracks. */
static void add_run(Table *table, const Filter *filter, const char *role, const char *name,
                    const Span *span)
{
    element_add_other(table, filter, role, "span", name, span,
                      capture_lane(filter->capture, span->lane).process_id);
    element_set(table, "id", cell_integer(1));
}

void element_add_runs(Table *table, const Filter *filter, const EventRow *event)
{
    Selection selection = selection_of_span(STREAM_FIBER_RUNS, &event->span);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    const FiberRunRow *run;
    for (int left = RUN_ROW_LIMIT; left > 0 && (run = scan_next(scan)); left--)
        add_run(table, filter, "run", label_thread(filter, run->thread_id), &run->span);
}

int64_t element_add_fiber(Table *table, const Filter *filter, const Span *span)
{
    Selection selection =
        selection_of_lane(STREAM_THREAD_FIBERS, &span->lane, span->start_ns, span->start_ns);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const ThreadFiberRow *run; (run = scan_next(scan));) {
        if (span_end_ns(&run->span) < span_end_ns(span))
            continue;
        add_run(table, filter, "fiber", run->name,
                &(Span){run->fiber_lane_id, run->span.start_ns, run->span.duration_ns});
        return run->fiber_lane_id;
    }
    return 0;
}

/* What Element Details says of arguments, flows and fibers. The roles:
 *
 *   argument           of the element; its name is the key, and its `text` the value
 *   flow-in, flow-out  a flow that ends or starts in the element; the next row is its `flow-peer`
 *   source, target     the events at the ends of a flow that is the element
 *   run                a stretch in which a thread ran the fiber of an event
 *   fiber              the stretch that holds a sample, a marker or a wait */
#pragma once

#include "analysis/events/argument.h"
#include "analysis/query/filter.h"
#include "store/streams/rows_lanes.h"

void element_add_arguments(Table *table, const Filter *filter, const ArgumentOwner *owner);
void element_add_flows(Table *table, const Filter *filter, const EventRow *event);
void element_add_runs(Table *table, const Filter *filter, const EventRow *event);

/* For something on a thread. Returns the lane of the fiber that holds it, or 0. */
int64_t element_add_fiber(Table *table, const Filter *filter, const Span *span);

/* Takes a LinkRow. A flow is selected by its process, its start, and its latency as the id. */
void element_describe_flow(Table *table, const Filter *filter, const void *row);

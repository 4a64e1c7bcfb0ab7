/* Pairs the two ends of each of a title's flows into a link. */
#pragma once

#include "record/events/misuse.h"

/* With this many under way, one more displaces the oldest. */
#define FLOW_OPEN_LIMIT 262144

typedef struct Flows Flows;

typedef struct FlowEnd {
    int64_t lane_id;
    int64_t time_ns;
    int64_t event_id; /* 0 if none is open */
} FlowEnd;

Flows *flows_new(Misuse *misuse);

/* Frees. If the title has ended, the flows that are under way are its fault. */
void flows_finish(Flows *flows, int64_t end_ns, bool has_title_ended);

void flows_take_out(Flows *flows, uint64_t id, FlowEnd from);
void flows_take_in(Flows *flows, uint64_t id, FlowEnd to);

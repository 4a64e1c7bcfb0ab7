/* Adds up the events of many chunks, so that a report need not read them. */
#pragma once

#include "store/file/row_buffer.h"
#include "store/read/scan.h"

typedef struct Totals {
    RowBuffer rows;  /* of EventTotal */
    uint32_t *slots; /* open addressing; each is a row's number plus one */
    size_t slot_count;
    int64_t event_count;
} Totals;

static inline EventTotal event_total_of(const EventRow *event)
{
    return (EventTotal){.span = event->span,
                        .count = 1,
                        .duration_ns = event->span.duration_ns,
                        .children_ns = event->children_ns,
                        .stall_ns = event->stall_ns,
                        .shortest_ns = event->span.duration_ns,
                        .longest = *event};
}

/* The events of each lane are in order of their starts. */
void totals_add(Totals *totals, const RowBuffer *events);
void totals_clear(Totals *totals);

/* The arguments that a title gave to its events, and those of imported markers. */
#pragma once

#include "analysis/query/filter.h"
#include "store/streams/rows_events.h"

/* An integer, a real or a text, which lasts as long as the row. */
Cell argument_cell(const EventArgumentRow *argument);

/* The value as text. Replaces the contents of `text`, and returns them. */
const char *argument_text(const EventArgumentRow *argument, GString *text);

/* An event or a marker, as its arguments name it. */
typedef struct ArgumentOwner {
    Span span;
    int64_t event_id;    /* 0 for a marker */
    int64_t marker_rank; /* 0 for an event */
} ArgumentOwner;

/* Give each marker of a scan in turn. `latest` remembers one owner for each lane. */
GHashTable *argument_latest_markers_new(void);
ArgumentOwner argument_owner_of_marker(GHashTable *latest, const MarkerRow *marker);

/* Among this scan's rows are the owner's arguments; argument_next returns just those. */
Scan *argument_scan_new(Capture *capture, const ArgumentOwner *owner);
const EventArgumentRow *argument_next(Scan *scan, const ArgumentOwner *owner);

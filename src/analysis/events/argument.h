/* The arguments that a title gave to its events. */
#pragma once

#include "analysis/query/filter.h"
#include "store/streams/rows_events.h"

/* An integer, a real or a text, which lasts as long as the row. */
Cell argument_cell(const EventArgumentRow *argument);

/* The value as text. Replaces the contents of `text`, and returns them. */
const char *argument_text(const EventArgumentRow *argument, GString *text);

/* Among this scan's rows are the event's arguments; argument_next returns just those. */
Scan *argument_scan_new(Capture *capture, const EventRow *event);
const EventArgumentRow *argument_next(Scan *scan, const EventRow *event);

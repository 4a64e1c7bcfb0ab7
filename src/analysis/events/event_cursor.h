/* Finds the event that a thread was in, for very many moments that mostly follow each other. */
#pragma once

#include "analysis/query/filter.h"

typedef struct EventCursor EventCursor;

EventCursor *event_cursor_new(Capture *capture);
void event_cursor_free(EventCursor *cursor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventCursor, event_cursor_free)

/* The format of the innermost event, or "[no event]". Equal formats have one address, which lasts
 * as long as the capture. */
const char *event_cursor_format(EventCursor *cursor, int64_t thread_id, int64_t time_ns);

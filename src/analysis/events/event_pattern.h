/* Picks events by what people type: "Frame %d", "Frame 71" or "Frame *". */
#pragma once

#include "analysis/query/filter.h"

typedef struct EventPattern EventPattern;

/* If a format in the capture is exactly `text`, the events of that format match, and no others.
 * Otherwise an event matches if its format or its name fits `text` as a glob. */
EventPattern *event_pattern_new(Capture *capture, const char *text);
void event_pattern_free(EventPattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventPattern, event_pattern_free)

typedef enum SiteMatch {
    SITE_NEVER_MATCHES = 1,
    SITE_MAY_MATCH, /* depending on the event's arguments */
    SITE_ALWAYS_MATCHES
} SiteMatch;

SiteMatch event_pattern_try_site(EventPattern *pattern, int64_t site_id);
bool event_pattern_matches(EventPattern *pattern, const EventRow *event);

/* Whether no stored total of the selection mixes events that match with others: a total holds
 * all the names of one format. */
bool event_pattern_suits_totals(EventPattern *pattern, const Selection *selection);

/* The times at which threads were inside chosen events. */
typedef struct EventScope EventScope;

/* The events of `selection` that match `pattern`, or if that is NULL, all of them. */
EventScope *event_scope_new(const Filter *filter, const Selection *selection, const char *pattern);
void event_scope_free(EventScope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventScope, event_scope_free)

/* Reads the scope parameters below; without them `*scope` is NULL. Fails if nothing matches. */
bool event_scope_choose(const Filter *filter, EventScope **scope, GError **error);
#define EVENT_SCOPE_PARAMETERS                                                                     \
    {"event", PARAMETER_TEXT, "Only inside these events: a name, format or glob"},                 \
    {                                                                                              \
        "event-id", PARAMETER_INTEGER, "Only inside the event with this event_id"                  \
    }

/* Whether the middle of `span` lies inside a scope's event on its thread. NULL holds all. */
bool event_scope_holds(EventScope *scope, const Span *span);

/* Sorts an array of Span by lane and start, and joins those that touch. */
void spans_merge(GArray *spans);

/* Which of the recorders that have a title in scope gets its events. */
#pragma once

#include "record/events/listener.h"
#include "record/model/registry.h"

/* This recorder's listing, but for the fields that the listener fills in. */
TitleListing title_precedence_listing(const Session *session, uint32_t memory_mb);

/* This recorder's precedence for a process. */
TitlePrecedence title_precedence(const Session *session, const Process *process);

/* Whether one of `recorders`, an array of OtherRecorder, has more than `own` for the visitor. */
bool title_precedence_is_exceeded(TitlePrecedence own, const GArray *recorders,
                                  const TitleConnection *connection);

/* Sends the viewer's System Monitor the title's frames and counters, and message of the capture. */
#pragma once

#include "protocol/feed.h"
#include "record/live/sites.h"
#include "record/session.h"

typedef struct Feed Feed;

/* Observes the session's writer. */
Feed *feed_new(Session *session, const LiveSites *sites);
void feed_free(Feed *feed);

/* Sends what has come since the last checkpoint. */
void feed_flush(Feed *feed);

/* Any thread may call this. It does nothing if no viewer listens. */
void feed_tell(const RecordOptions *options, FeedKind kind, int64_t time_ns, int64_t end_ns,
               const char *text);

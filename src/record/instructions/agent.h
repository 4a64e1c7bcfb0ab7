/* The escort's guest that takes the thread which reaches a hook, and traces it on the escort's own
 * thread, so that the title has one ptracer. */
#pragma once

#include "instrument/translate/follow.h"
#include "record/calls/agent.h"

typedef enum TraceNewsKind {
    TRACE_BEGUN,
    TRACE_SEGMENT,
    TRACE_DISCARDED,
    TRACE_KEPT
} TraceNewsKind;

/* What the escort's thread tells the recorder's. */
typedef struct TraceNews {
    TraceNewsKind kind;
    int64_t time_ns;
    pid_t pid; /* these two when it has begun */
    pid_t own_tid;
    GBytes *bytes; /* these two of a segment */
    int64_t first_seq;
    Archive *archive; /* these three when it is kept */
    FollowResult result;
    bool was_stopped; /* it ends early because the recorder was */
} TraceNews;

void trace_news_free(TraceNews *news);

typedef struct InstructionsGuest {
    Guest guest;
    HooksGuest *hooks; /* chooses and places the hooks */
    GAsyncQueue *news;
    TracerMemory *shared; /* these two for the program that is running */
    uint64_t shared_address;
    bool is_done;
} InstructionsGuest;

/* Takes `hooks`. The escort frees both. */
Guest *instructions_guest_new(HooksGuest *hooks);

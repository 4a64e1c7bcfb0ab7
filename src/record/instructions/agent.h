/* The injector's agent that takes the thread which reaches a hook, and traces it on the injector's
 * own thread, so that the title has one ptracer. */
#pragma once

#include "instrument/translate/follow.h"
#include "os/message_queue.h"
#include "record/calls/agent.h"

typedef enum TraceMessageKind {
    TRACE_BEGUN,
    TRACE_SEGMENT,
    TRACE_DISCARDED,
    TRACE_KEPT
} TraceMessageKind;

/* What the injector's thread tells the recorder's. */
typedef struct TraceMessage {
    TraceMessageKind kind;
    int64_t time_ns;
    pid_t pid; /* these two when it has begun */
    pid_t own_tid;
    GBytes *bytes; /* these two of a segment */
    int64_t first_seq;
    Archive *archive; /* these three when it is kept */
    FollowResult result;
    bool was_stopped; /* it ends early because the recorder was */
} TraceMessage;

void trace_message_free(TraceMessage *message);

typedef struct InstructionsAgent {
    Agent agent;
    HooksAgent *hooks; /* chooses and places the hooks */
    MessageQueue *messages;
    TracerMemory *shared; /* these two for the program that is running */
    uint64_t shared_address;
    bool is_done;
} InstructionsAgent;

/* Takes `hooks`. The injector frees both. */
Agent *instructions_agent_new(HooksAgent *hooks);

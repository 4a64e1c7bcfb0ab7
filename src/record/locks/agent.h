/* Puts libtickscope-locks.so and its detours into the title. It runs on the injector's thread, and
 * tells the source what it has done through a queue. */
#pragma once

#include "builder/locks.h"
#include "instrument/patch/injector.h"
#include "os/message_queue.h"
#include "protocol/locks.h"

/* One of the last three is set. */
typedef struct LocksMessage {
    int64_t time_ns;
    pid_t pid;
    LocksShared *shared;   /* of a new program; the reader unmaps it */
    AddressRange own_code; /* of a library of Tickscope's, whose locks are not the title's */
    char *warning;         /* the reader frees it */
} LocksMessage;

typedef struct LocksAgent {
    Agent agent;
    MessageQueue *messages;
    uint32_t clock; /* a TitleClockKind */
    Locks *locks;
    pid_t pid;
    LocksShared *shared;
    uint64_t entry_address;
    uint64_t sandbox_entry_address;
} LocksAgent;

void locks_agent_init(LocksAgent *agent, Locks *locks, uint32_t clock);

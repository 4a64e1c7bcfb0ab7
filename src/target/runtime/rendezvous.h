/* The title's side of protocol/title_handshake.h: the doorbell, and the recorders' sockets.
 * Safe in a signal handler, and never waits. */
#pragma once

#include <stdbool.h>

#include "protocol/title_handshake.h"

#define RECORDER_LIMIT 24

typedef struct Recorder {
    TitleListing listing; /* all but the token is 0 if it was not found in the folder */
    int fd;               /* connected; or -1 if that cannot be done just now */
    int pid;              /* 0 if it is outside this PID namespace */
} Recorder;

typedef struct Recorders {
    Recorder items[RECORDER_LIMIT];
    int count;
} Recorders;

/* Maps this user's doorbell, making it if need be; or else makes a TitleSegment. Returns the
 * generation, or NULL. */
const uint64_t *doorbell_map(void);

/* Returns false if the recorder is certainly gone, or is not one that this process trusts. */
bool recorder_connect(Recorder *recorder, const TitleListing *listing);
void recorder_disconnect(Recorder *recorder);

/* Sends `memory_fd` too, unless it is -1. */
bool recorder_greet(const Recorder *recorder, const TitleHello *hello, int memory_fd);

/* Connects to the live recorders that this process trusts. `expected`, unless its token is 0,
 * is tried even if the folder lacks it. */
void recorders_find(Recorders *recorders, const TitleListing *expected);
void recorders_disconnect(Recorders *recorders);

/* Whether this very process is what the recorder launched or attached to. */
bool recorder_names_this_process(const Recorder *recorder);

/* Returns 0 unless the text starts with a token. */
uint64_t token_parse(const char *text);

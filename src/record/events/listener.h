/* The recorder's side of protocol/title_handshake.h: its sockets, and the titles' doorbells. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "protocol/title_handshake.h"

typedef struct TitleDoor TitleDoor;

typedef struct TitleVisit {
    TitleHello hello; /* only the magic has been checked */
    pid_t pid;        /* from the kernel; 0 if it is outside this PID namespace */
    uid_t uid;
    int memory_fd; /* the caller's to close; or -1 */
} TitleVisit;

/* This recorder's, the same at each call. */
uint64_t title_door_token(void);

/* Listens on the abstract address and in this machine's folder. It fills in the listing's token and
 * PID namespace. `wake_fd` is an epoll set, which becomes readable when a title calls. */
TitleDoor *title_door_new(TitleListing listing, int wake_fd, GError **error);

/* Also listens, and rings, in the folder that this process sees, if that is a container's. */
void title_door_reach(TitleDoor *door, pid_t pid);

/* Makes the titles look for recorders again. */
void title_door_ring(const TitleDoor *door);

/* Returns false if no title is waiting. Only root hears from the processes of other users. */
bool title_door_next_visit(TitleDoor *door, TitleVisit *visit);

typedef struct OtherRecorder {
    TitleListing listing;
    pid_t pid; /* as for a visit */
    uid_t uid;
} OtherRecorder;

/* Returns an array of the OtherRecorders that listen in the door's folders. */
GArray *title_door_find_recorders(const TitleDoor *door);

/* Sends TITLE_YIELD_REQUEST to the recorders that yield, and waits briefly for their answers. */
void title_door_ask_to_yield(const TitleDoor *door);

/* Whether such a request has come in with the visits. Answer once the titles are given up. */
bool title_door_is_asked_to_yield(const TitleDoor *door);
void title_door_answer(TitleDoor *door);

/* Stops listening, and removes the sockets. It can still ring. */
void title_door_close(TitleDoor *door);
void title_door_free(TitleDoor *door);

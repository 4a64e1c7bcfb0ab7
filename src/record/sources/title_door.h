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

/* Listens on the abstract address and in this machine's folder. `wake_fd` is an epoll set, which
 * becomes readable when a title calls. */
TitleDoor *title_door_new(uint32_t memory_mb, pid_t root_pid, int wake_fd, GError **error);

/* Also listens, and rings, in the folder that this process sees, if that is a container's. */
void title_door_reach(TitleDoor *door, pid_t pid);

/* Makes the titles look for recorders again. */
void title_door_ring(const TitleDoor *door);

/* Returns false if nobody is waiting. */
bool title_door_next_visit(TitleDoor *door, TitleVisit *visit);

/* Stops listening, and removes the sockets. It can still ring. */
void title_door_close(TitleDoor *door);
void title_door_free(TitleDoor *door);

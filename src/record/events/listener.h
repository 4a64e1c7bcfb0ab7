/* The recorder's side of protocol/title_handshake.h: its sockets, and the titles' doorbells. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "protocol/title_handshake.h"

typedef struct TitleListener TitleListener;

typedef struct TitleConnection {
    TitleHello hello; /* only the magic has been checked */
    pid_t pid;        /* from the kernel; 0 if it is outside this PID namespace */
    uid_t uid;
    int memory_fd; /* the caller's to close; or -1 */
} TitleConnection;

/* This recorder's, the same at each call. */
uint64_t title_listener_token(void);

/* Listens on the abstract address and in this machine's folder. It fills in the listing's token and
 * PID namespace. `wake_fd` is an epoll set, which becomes readable when a title calls. */
TitleListener *title_listener_new(TitleListing listing, int wake_fd, GError **error);

/* Also listens, and rings, in the folder that this process sees, if that is a container's. */
void title_listener_reach(TitleListener *listener, pid_t pid);

/* Makes the titles look for recorders again. */
void title_listener_ring(const TitleListener *listener);

/* Returns false if no title is waiting. Only root hears from the processes of other users. */
bool title_listener_next_connection(TitleListener *listener, TitleConnection *connection);

typedef struct OtherRecorder {
    TitleListing listing;
    pid_t pid; /* as for a connection */
    uid_t uid;
} OtherRecorder;

/* Returns an array of the OtherRecorders that listen in the listener's folders. */
GArray *title_listener_find_recorders(const TitleListener *listener);

/* Sends TITLE_YIELD_REQUEST to the recorders that yield, and waits briefly for their answers. */
void title_listener_ask_to_yield(const TitleListener *listener);

/* Whether such a request has come in with the connections. Answer once the titles are given up. */
bool title_listener_is_asked_to_yield(const TitleListener *listener);
void title_listener_answer(TitleListener *listener);

/* Stops listening, and removes the sockets. It can still ring. */
void title_listener_close(TitleListener *listener);
void title_listener_free(TitleListener *listener);

/* Starts the recorder from inside a title, which sees no child, no SIGCHLD and no fork handlers. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The recorder's number for the descriptor that it is given. It gets no other of the title's. */
#define SPAWN_CONTROL_FD 3

/* A go-between starts the recorder and exits, so that init adopts it. If the title itself adopts
 * orphans, the go-between stays until the recorder has exited. */
typedef struct Spawn {
    pid_t go_between; /* 0 if there is none */
    void *stack;
} Spawn;

/* Runs the `tickscope` that belongs with this library, or else the one on PATH. `arguments` must
 * last until the recorder has spoken on `control_fd`, or closed it. */
bool spawn_recorder(Spawn *spawn, char *const *arguments, int control_fd);

/* Call once the recorder is running or has failed, with `finished` false; and again, with true,
 * when it has no more to do. */
void spawn_settle(Spawn *spawn, bool finished);

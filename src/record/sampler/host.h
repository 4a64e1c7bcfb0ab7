/* Where the observer lives.
 *
 * A stop that is not finished can hold a thread, or cut its system call short. So an observer that
 * stops threads is a process of its own, which finishes its stops if the recorder is stopped or
 * killed. It is the parent of a launched title, since Yama lets only an ancestor trace. */
#pragma once

#include "record/launch.h"
#include "record/sampler/channel.h"

typedef struct ObserverHost {
    Channel channel;
    pid_t pid;            /* of the observer's process, unless the launch has that; or 0 */
    const Launch *launch; /* or NULL */
    GThread *thread;      /* or NULL */
} ObserverHost;

/* The two that fork must be called while the recorder has only one thread. All three return NULL on
 * failure. The observer then waits for ORDER_START. */
ObserverHost *observer_host_launch(Launch *launch, char **command, char **environment,
                                   GError **error);
ObserverHost *observer_host_fork(GError **error);
ObserverHost *observer_host_thread(GError **error);

/* Continues the observer's process, in case something has stopped it and not the recorder. */
void observer_host_continue(const ObserverHost *host);

/* Lets go of the title, and takes what is left, with an exit for each thread. An exit at INT64_MAX
 * is that of a thread which lives on. */
void observer_host_stop(ObserverHost *host, GQueue *queue);

void observer_host_free(ObserverHost *host);

/* Joins the recorder's loop to the observer, which may be in another process. Orders go through a
 * socket, whose end also ends the observer, and observations come back through shared memory.
 * Neither side ever waits for the other, so either may be stopped or killed at any instruction. */
#pragma once

#include "record/sampler/observation.h"

typedef struct Channel {
    int loop_fd; /* the two ends of the socket */
    int observer_fd;
    struct ObservationRing *ring;
} Channel;

bool channel_open(Channel *channel, GError **error);
void channel_close(Channel *channel);

/* Returns the observation with all that it points at, as one block for g_free. */
Observation *observation_pack(const Observation *observation);

/* Copies a packed observation. Returns false if there is no room. */
bool channel_put(Channel *channel, const Observation *packed);

/* Says that all threads have been looked at up to that time. */
void channel_set_horizon(Channel *channel, int64_t horizon_ns);

/* Adds what has been observed to the end of `queue`, each for g_free. Returns the horizon. */
int64_t channel_take(Channel *channel, GQueue *queue);

/* Returns false if there is no room. */
bool channel_order(Channel *channel, const Order *order);

/* Whether the observer has put its last observation, or has died. */
bool channel_has_ended(const Channel *channel, int timeout_ms);

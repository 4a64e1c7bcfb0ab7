/* Cancels the work for a request when its client goes away, or when it takes too much memory. */
#pragma once

#include <stdatomic.h>

#include "server/pool.h"

/* Work is stopped from here on, which leaves it room to notice before the server has 500 MB. */
#define MEMORY_LIMIT_MB 420

typedef struct Watch {
    atomic_bool cancel;
    bool out_of_memory; /* valid after watch_stop */
    Pool *pool;
    int client;
    int stop_event;
    GThread *thread;
} Watch;

/* `client` is the request's socket. The watch must stay in its place until it is stopped. */
bool watch_start(Watch *watch, Pool *pool, int client, GError **error);
void watch_stop(Watch *watch);

/* Answers requests that have passed the guards. docs/server.md lists the routes. */
#pragma once

#include "server/pool.h"
#include "server/reply.h"

typedef struct Request {
    const char *method;
    const char *path;    /* after the token and its slash */
    GHashTable *options; /* from the query */
    const char *body;
    int client; /* the socket */
} Request;

Reply routes_answer(Pool *pool, const Request *request);

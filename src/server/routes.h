/* Answers requests that have passed the guards. docs/server.md lists the routes. */
#pragma once

#include "server/home/home.h"
#include "server/pool.h"
#include "server/reply.h"

typedef struct Request {
    const char *method;
    const char *path;    /* after the token and its slash */
    GHashTable *options; /* from the query */
    const char *body;
    bool has_origin;
    int client; /* the socket */
} Request;

Reply routes_answer(Pool *pool, Home *home, const Request *request);

bool uses_method(const Request *request, const char *method);
Reply reply_wrong_method(const char *method);
Reply reply_not_found(void);

/* `table` is NULL after a failure. */
Reply reply_outcome(const Table *table, TableFormat format, const GError *error);

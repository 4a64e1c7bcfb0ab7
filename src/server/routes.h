/* Answers requests that have passed the guards. docs/server.md lists the routes. */
#pragma once

#include "analysis/query/filter.h"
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

/* What a route has to work with. */
typedef struct RouteCall {
    Options options; /* checked against the route's parameters */
    const char *body;
    Pool *pool;
    Home *home;
    const char *name; /* what follows a path that ends in a slash */
    int file_id;      /* these three only under a capture's path */
    Capture *capture;
    const atomic_bool *cancel;
} RouteCall;

/* A route gives a table, as a document or as CSV when ".csv" ends the path; or else a file. */
typedef struct Route {
    const char *method;
    const char *path;
    bool of_capture; /* the path follows "api/captures/ID/", and not just "api/" */
    Table *(*run)(const RouteCall *call, GError **error);
    const Parameter *parameters[2];
    bool (*export)(const Filter *filter, FILE *out, GError **error); /* in place of `run` */
} Route;

/* From function_routes.c, editor.c, answer_routes.c and growth.c. */
extern const Route functions_route, lists_route, lists_add_route, lists_remove_route;
extern const Route editor_route, compare_route, budgets_route, growth_route;

Reply routes_answer(Pool *pool, Home *home, const Request *request);

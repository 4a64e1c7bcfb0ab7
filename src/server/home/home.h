/* The viewer's hold on a running title: it watches it, and takes captures of it, one at a time.
 * Any thread may call any of this. Times in tables are since the connection was made. */
#pragma once

#include "analysis/table/table.h"
#include "base/parameter.h"

typedef struct Home Home;

/* Captures go into `folder`. `helper_fd` leads to a standing privileged helper, or is -1. */
Home *home_new(const char *folder, int helper_fd);

/* Finishes a capture in progress, and leaves the title running. */
void home_free(Home *home);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Home, home_free)

/* docs/server.md lists the names, and their options and columns. */
typedef struct HomeVerb {
    const char *name;
    bool changes; /* the verb does something, and so takes POST */
    Table *(*run)(Home *home, const Options *options, GError **error);
    const Parameter *parameters;
} HomeVerb;

const HomeVerb *home_find_verb(const char *name);
Table *home_run(Home *home, const HomeVerb *verb, GHashTable *given, GError **error);

/* The path of a capture in the folder, given its bare name. */
char *home_capture_path(const Home *home, const char *name, GError **error);

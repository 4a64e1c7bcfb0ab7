/* The files that the viewer shows, and the few open Captures of them that requests share.
 * Their number bounds both the server's threads at work and its caches. Safe for all threads. */
#pragma once

#include <stdatomic.h>

#include "analysis/table/table.h"
#include "store/read/capture.h"

typedef struct Pool Pool;

/* Fails if any of `paths`, which end with NULL, is not a capture. */
Pool *pool_new(char *const *paths, GError **error);
void pool_free(Pool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pool, pool_free)

/* Returns the file's id, or -1. One that is there already keeps its id, and is read anew. */
int pool_add(Pool *pool, const char *path, GError **error);

/* A new table with a row for each file, whose number is the file's id. */
Table *pool_files(Pool *pool);
int pool_file_count(Pool *pool);

/* Waits for a Capture of that file, until `cancel` is set. Give it back. One that is growing has
 * caught up with the file. */
Capture *pool_take(Pool *pool, int file_id, const atomic_bool *cancel, GError **error);
void pool_give_back(Pool *pool, Capture *capture);

/* Brings the file's row up to date with a Capture that is taken, and returns that row alone. */
Table *pool_describe(Pool *pool, int file_id, Capture *capture);

/* One more Capture, which is the caller's, for a request that has taken one and reads others. */
Capture *pool_open(Pool *pool, int file_id, GError **error);

/* Closes the Captures that are not in use, to free their caches. */
void pool_trim(Pool *pool);

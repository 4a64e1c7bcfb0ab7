/* Adds names and lines to a finished capture, from files that match its modules' build ids. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* What came of one module whose names were incomplete. */
typedef struct ResupplyOutcome {
    char *path;
    int64_t improved_count; /* of frames */
    char *problem;          /* what the module still lacks, and the cure; or NULL */
} ResupplyOutcome;

/* Only appends to the file, and only if a frame gains by it. Returns an array of ResupplyOutcome.
 */
GArray *resupply_capture(const char *path, char **symbol_paths, GError **error);

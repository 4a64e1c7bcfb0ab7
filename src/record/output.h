/* The capture's file, which replaces an existing one only once recording has begun. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Output {
    char *path;
    char *target; /* `path`, with links followed */
    char *draft;  /* where it is until it is published; NULL for a device or a pipe */
    int fd;
} Output;

/* A name that no file in `folder` has, from the title's name and the time. NULL is the current one.
 */
char *output_default_path(const char *folder, const char *title_name);

bool output_open(Output *output, const char *path, GError **error);
bool output_publish(Output *output, GError **error);

/* Cuts the finished, unpublished capture down to one stretch. */
bool output_trim(Output *output, int64_t from_ns, int64_t to_ns, GError **error);

/* Removes a file that was never published. */
void output_close(Output *output);

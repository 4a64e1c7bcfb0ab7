/* A file that has no name until it is published, so that a killed writer leaves nothing behind.
 * It replaces only a file that was already there when it was opened. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Output {
    char *path;           /* as it was asked for */
    char *target;         /* `path`, with links followed */
    char *published_path; /* `path`, unless another writer took that name first */
    char *hidden_path;    /* of the draft, on a file system without O_TMPFILE; or NULL */
    bool is_draft;        /* false once it is published, and for a device or a pipe */
    int64_t opened_ns;    /* by the file system's clock. A file changed since is never replaced */
    int fd;
} Output;

/* A name that no file in `folder` has, from the title's name and the time. NULL is the current
 * folder. */
char *output_default_path(const char *folder, const char *title_name, const char *extension);

/* game.tks and 2 give game-2.tks. */
char *output_numbered_path(const char *path, int number);

/* Refuses a capture that another process is writing. */
bool output_check_unused(const char *path, GError **error);

bool output_open(Output *output, const char *path, GError **error);
bool output_publish(Output *output, GError **error);

/* Publishes one stretch of the finished capture in its place. A failure leaves the whole. */
bool output_trim(Output *output, int64_t from_ns, int64_t to_ns, GError **error);

/* Removes the file, if it has been published. */
void output_withdraw(const Output *output);

/* Removes a file that was never published. */
void output_close(Output *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_close)

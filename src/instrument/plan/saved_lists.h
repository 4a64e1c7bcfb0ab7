/* The three lists of functions that are kept for each executable, under XDG_CONFIG_HOME. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum ListKind {
    LIST_TRACKED,
    LIST_BRACKETS,
    LIST_EXCLUDED,
    LIST_KIND_COUNT
} ListKind;

/* By ListKind, and then NULL. */
extern const char *const list_kind_names[];

/* An executable is known by its file name, so its lists outlast a move or a rebuild. Returns NULL
 * if `executable` ends in no such name. */
char *saved_list_path(const char *executable, ListKind kind, GError **error);

/* As lines_read. A list that was never saved is empty. */
char **saved_list_read(const char *executable, ListKind kind, GError **error);

/* Adds the lines of `text` that the list lacks, or removes them. Comments in the file stay. */
bool saved_list_change(const char *executable, ListKind kind, const char *text, bool adds,
                       GError **error);

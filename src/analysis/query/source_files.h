/* Reads source files, but only from the directories that the user has allowed.
 * Paths come from a capture, so they choose nothing outside those directories. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define SOURCE_SIZE_LIMIT_BYTES (8 << 20)

/* Allows a directory and all below it, for the whole process. Call it before any view runs. It is
 * not an option of a view, because a URL can set those. */
bool source_files_allow(const char *directory, GError **error);

/* The same for a list that ends with NULL, or is NULL. */
bool source_files_allow_all(char *const *directories, GError **error);

/* Returns the text of the file that was at `path` when the title was built. It may have moved
 * since: each tail of the path, longest first, is also tried under each allowed directory. */
char *source_files_read(const char *path, GError **error);

/* Where that file is; or NULL. */
char *source_files_find(const char *path);

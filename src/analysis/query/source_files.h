/* Reads source files, but only from the directories that the user has allowed.
 * Paths come from a capture, so they choose nothing outside those directories. */
#pragma once

#include "base/parameter.h"

#define SOURCE_SIZE_LIMIT_BYTES (8 << 20)

/* --source-dir. It is an option of commands and of no view, because a URL can set those. */
extern const Parameter source_files_parameters[];

/* Allows each --source-dir and all below it, for the whole process. Call it before any view runs.
 */
bool source_files_allow_all(const Options *options, GError **error);

/* Returns the text of the file that was at `path` when the title was built. It may have moved
 * since: each tail of the path, longest first, is also tried under each allowed directory. */
char *source_files_read(const char *path, GError **error);

/* Where that file is; or NULL. */
char *source_files_find(const char *path);

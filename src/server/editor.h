/* Opens a source file in the user's editor. */
#pragma once

#include "analysis/table/table.h"
#include "store/read/capture.h"

/* Sets the command, in which {file} and {line} are replaced, before the server starts. No request
 * can set it. NULL leaves none. */
bool editor_set_command(const char *command, GError **error);

/* Opens the capture's file `file-id` at `line`. `place` is empty, or is the file or a folder above
 * it, if it has moved. The answer's one row has the file's `path`, and whether it was `found`. */
Table *editor_open(Capture *capture, GHashTable *options, const char *place, GError **error);

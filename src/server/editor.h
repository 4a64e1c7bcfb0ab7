/* Opens a source file in the user's editor. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets the command, in which {file} and {line} are replaced, before the server starts. No request
 * can set it. NULL leaves none. */
bool editor_set_command(const char *command, GError **error);

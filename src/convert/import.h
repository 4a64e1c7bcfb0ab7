/* Makes a capture of a file in Chrome's trace JSON. */
#pragma once

#include "store/write/writer.h"

/* Adds to `skipped` a sentence for each kind of thing that was left out, which the capture has too.
 * The argument `name_key`, unless that is NULL, is added to names. The caller closes the writer. */
bool import_chrome(const char *path, const char *name_key, Writer *writer, GPtrArray *skipped,
                   GError **error);

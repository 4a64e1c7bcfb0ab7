/* Makes a capture of a file in Chrome's trace JSON. */
#pragma once

#include "builder/builder.h"

/* Warns of each kind of thing that was left out. The argument `name_key`, unless that is NULL, is
 * added to names. The caller closes the builder's writer. */
bool import_chrome(const char *path, const char *name_key, Builder *builder, GError **error);

/* Makes a capture of a file that "perf record" wrote. */
#pragma once

#include "builder/builder.h"

/* By its first bytes. A pipe is not read, and does not count. */
bool is_perf_data(const char *path);

/* Returns the builder, finished, for its warnings; or NULL. The caller closes the writer. */
Builder *import_perf(const char *path, Writer *writer, GError **error);
